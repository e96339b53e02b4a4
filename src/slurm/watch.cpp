#include "slurm/watch.h"

#include <sys/wait.h>

#include "base/text.h"
#include "slurm/queue.h"
#include "slurm/squeue.h"

namespace jobfit::slurm {
namespace {

void read_id(Text cell, WatchedJob& seen) {
  if (const size_t mark = cell.find("_["); mark != Text::npos) {
    Text tasks = cell.substr(mark + 2);
    seen.array_tasks = take_until(tasks, ']');
    cell = cell.substr(0, mark);
  }
  seen.job.id = cell;
}

void read_state(Text cell, WatchedJob& seen) {
  const State state = parse_state(cell).value_or(State::kUnknown);
  seen.completing = cell == "COMPLETING" || cell == "STAGE_OUT";
  seen.job.state = state == State::kRequeued   ? State::kPending
                   : state == State::kResizing ? State::kRunning
                                               : state;
}

/// "3:0" in 24.11, and a status as wait() gives it in 22.05.
void read_wait_status(Text cell, WatchedJob& seen) {
  if (const auto status = parse_integer(cell)) {
    seen.job.exit_code = WIFEXITED(*status) ? WEXITSTATUS(*status) : 0;
    seen.job.exit_signal = WTERMSIG(*status);
  } else {
    seen.job.exit_code = parse_integer(take_until(cell, ':'));
    seen.job.exit_signal = parse_integer(cell);
  }
}

constexpr auto kWatchedFields = std::to_array<squeue::Field<WatchedJob>>({
    {"JobArrayID", read_id},
    {"State", read_state},
    {"RestartCnt",
     [](Text cell, WatchedJob& seen) { seen.restarts = parse_integer(cell).value_or(0); }},
    {"PreemptTime", [](Text cell, WatchedJob& seen) { seen.preempted = time_of(cell); }},
    {"tres-alloc", squeue::read_allocation<WatchedJob>},
    {"NodeList", [](Text cell, WatchedJob& seen) { seen.job.node_list = text_of(cell); }},
    {"exit_code", read_wait_status},
});

/// squeue fills the times of what has not happened with forecasts.
void keep_what_happened(WatchedJob& seen) {
  Job& job = seen.job;
  if (job.state == State::kPending) {
    seen.expected_start = job.start;
    job.node_list.clear();
  }
  if (job.node_list.empty()) {
    job.start.reset();
  }
  if (job.node_list.empty() || is_active(job.state)) {
    job.exit_code.reset();
    job.exit_signal.reset();
  }
  normalise(job);
}

/// --Format has no field for them in 22.05, and --format lacks others that we need.
Status add_excluded_nodes(const Client& client, std::vector<WatchedJob>& jobs) {
  std::map<Text, WatchedJob*> pending;
  for (WatchedJob& seen : jobs) {
    if (seen.job.state == State::kPending) {
      pending[seen.job.raw_id.empty() ? seen.job.id : seen.job.raw_id] = &seen;
    }
  }
  if (pending.empty()) {
    return {};
  }
  // In any state, since one may have started meanwhile.
  TRY_ASSIGN(const std::string output,
             client.run({"squeue", "--all", "--noheader", "--states=all", "--format=%A|%x"}));
  for (Text line : split(output, '\n')) {
    if (const auto found = pending.find(take_until(line, '|')); found != pending.end()) {
      found->second->excluded_nodes = text_of(line);
    }
  }
  return {};
}

}  // namespace

Result<std::vector<WatchedJob>> read_watched_jobs(const Client& client) {
  TRY_ASSIGN(auto jobs, squeue::read_jobs<WatchedJob>(client, {"--states=all"}, kWatchedFields));
  std::ranges::for_each(jobs, keep_what_happened);
  TRY(add_excluded_nodes(client, jobs));
  return jobs;
}

Result<std::vector<WatchedNode>> read_watched_nodes(const Client& client) {
  TRY_ASSIGN(const auto loads, read_node_loads(client));
  std::map<Text, WatchedNode> by_name;
  for (const NodeLoad& load : loads) {
    by_name.try_emplace(load.name, WatchedNode{load})
        .first->second.partitions.push_back(load.partition);
  }
  TRY_ASSIGN(const std::string output, client.run({"sinfo", "--all", "--Node", "--exact",
                                                   "--noheader", "--format=%N|%c|%m|%f"}));
  for (Text line : split(output, '\n')) {
    if (const auto found = by_name.find(take_until(line, '|')); found != by_name.end()) {
      WatchedNode& node = found->second;
      node.cpus = parse_integer(take_until(line, '|'));
      const auto memory = parse_memory_option(take_until(line, '|'));
      node.memory = memory.ok() ? std::optional(*memory) : std::nullopt;
      node.features.clear();
      const std::string features = text_of(line);
      for (Text rest = features; !rest.empty();) {
        node.features.emplace_back(take_until(rest, ','));
      }
    }
  }
  std::vector<WatchedNode> nodes;
  nodes.reserve(by_name.size());
  for (auto& [name, node] : by_name) {
    nodes.push_back(std::move(node));
  }
  return nodes;
}

}  // namespace jobfit::slurm
