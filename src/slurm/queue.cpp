#include "slurm/queue.h"

#include "base/text.h"
#include "slurm/squeue.h"

namespace jobfit::slurm {
namespace {

void read_resources(Text cell, QueuedJob& queued) {
  std::ignore = formats::for_each_tres(cell, [&](Text key, Text value) {
    if (const auto quantity = quantity_of(value, key == "mem" ? kMiB : 1)) {
      queued.resources.emplace(key, *quantity);
    }
    return Status();
  });
  squeue::read_allocation(cell, queued);
}

/// Memory above MaxMemPerCPU adds CPUs, which a pending job shows only as its least for a node.
void read_least_cpus(Text cell, QueuedJob& queued) {
  Request& request = queued.job.request;
  const int64_t cpus = parse_integer(cell).value_or(0) * request.nodes.value_or(1);
  if (queued.job.state == State::kPending && request.cpus && cpus > *request.cpus) {
    request.cpus = cpus;
    queued.resources["cpu"] = amount(cpus);
  }
}

/// squeue does not say whether its figure is for a node or a CPU, but the total does.
void read_memory_form(Text cell, QueuedJob& queued) {
  const Request& request = queued.job.request;
  const double each = quantity_of(cell, kMiB).value_or(0);
  const auto makes_total = [&](std::optional<int64_t> parts) {
    return parts && each * amount(*parts) == amount(request.memory);
  };
  if (request.cpus > 1 && makes_total(request.cpus)) {
    queued.memory_form = QueuedJob::MemoryForm::kPerCpu;
  } else if (makes_total(request.nodes)) {
    queued.memory_form = QueuedJob::MemoryForm::kPerNode;
  }
}

constexpr auto kFields = std::to_array<squeue::Field<QueuedJob>>({
    {"JobArrayID", [](Text cell, QueuedJob& queued) { queued.job.id = cell; }},
    // In the queue, a requeued job is one that waits again.
    {"State",
     [](Text cell, QueuedJob& queued) {
       const State state = parse_state(cell).value_or(State::kUnknown);
       queued.job.state = state == State::kRequeued ? State::kPending : state;
     }},
    {"UserID", squeue::read_text<QueuedJob, &QueuedJob::uid>},
    {"NumTasks",
     [](Text cell, QueuedJob& queued) { queued.tasks = parse_integer(cell).value_or(1); }},
    {"tres-alloc", read_resources},
    {"MinCpus", read_least_cpus},
    {"MinMemory", read_memory_form},
    {"mem-per-tres",
     [](Text cell, QueuedJob& queued) {
       if (!text_of(cell).empty()) {
         queued.memory_form = QueuedJob::MemoryForm::kOther;
       }
     }},
});

}  // namespace

Result<std::vector<QueuedJob>> read_queued_job(const Client& client, Text id) {
  auto jobs = squeue::read_jobs<QueuedJob>(
      client, {"--array", "--states=all", fmt::format("--jobs={}", id)}, kFields);
  if (!jobs.ok()) {
    const bool absent = jobs.error().message.find("Invalid job id") != std::string::npos;
    return absent ? std::vector<QueuedJob>() : jobs;
  }
  // Asked for one component, squeue gives them all.
  if (!all_digits(id)) {
    std::erase_if(*jobs, [&](const QueuedJob& queued) { return queued.job.id != id; });
  }
  return jobs;
}

Result<std::vector<QueuedJob>> read_queue(const Client& client) {
  return squeue::read_jobs<QueuedJob>(client, {"--states=PENDING,RUNNING,SUSPENDED"}, kFields);
}

}  // namespace jobfit::slurm
