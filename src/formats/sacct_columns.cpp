#include "formats/sacct_columns.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace jobfit::formats {
namespace {

using Cell = std::string_view;

template <std::string Request::*field>
Status request_text(SacctRow& row, Cell cell) {
  row.job.request.*field = clean_text(cell);
  return {};
}

template <std::optional<Time> Step::*field>
Status step_time(SacctRow& row, Cell cell) {
  return row.cells.time(cell, row.step.*field);
}

template <std::optional<Millis> Step::*field>
Status step_duration(SacctRow& row, Cell cell) {
  return row.cells.duration(cell, row.step.*field);
}

template <std::optional<int64_t> Step::*field>
Status step_count(SacctRow& row, Cell cell) {
  return row.cells.count(cell, row.step.*field);
}

template <std::optional<Bytes> Step::*field>
Status step_size(SacctRow& row, Cell cell) {
  // "16?" is what sacct prints for a figure that it never received.
  return cell.ends_with('?') ? Status() : row.cells.size(cell, 1, row.step.*field);
}

template <Tres SacctRow::*field>
Status tres_list(SacctRow& row, Cell cell) {
  return parse_tres(cell, row.cells, row.*field);
}

Status cluster(SacctRow& row, Cell cell) {
  row.job.cluster = clean_text(cell);
  return {};
}

Status uid(SacctRow& row, Cell cell) {
  return row.job.request.user.empty() ? request_text<&Request::user>(row, cell) : Status();
}

Status node_list(SacctRow& row, Cell cell) {
  if (!cell.starts_with("None")) {
    row.step.node_list = clean_text(cell);
  }
  return {};
}

Status state(SacctRow& row, Cell cell) {
  const auto parsed = parse_state(cell);
  if (!parsed) {
    return fail("not a Slurm state");
  }
  row.step.state = *parsed;
  return {};
}

Status submit(SacctRow& row, Cell cell) {
  return row.cells.time(cell, row.job.submit);
}

Status elapsed_raw(SacctRow& row, Cell cell) {
  std::optional<int64_t> seconds;
  TRY(row.cells.whole(cell, kMaxSeconds, seconds));
  if (seconds) {
    row.step.elapsed = Seconds(*seconds);
  }
  return {};
}

Status time_limit(SacctRow& row, Cell cell) {
  std::optional<Millis> limit;
  TRY(row.cells.duration(cell, limit));
  if (limit) {
    row.job.request.time_limit = std::chrono::round<Seconds>(*limit);
  }
  return {};
}

Status time_limit_raw(SacctRow& row, Cell cell) {
  constexpr int64_t kSlurmNoValue = 0xfffffffe;
  std::optional<int64_t> minutes;
  TRY(row.cells.whole(cell, kSlurmNoValue + 1, minutes));
  if (minutes && *minutes < kSlurmNoValue) {
    row.job.request.time_limit = std::chrono::minutes(*minutes);
  }
  return {};
}

/// "1:0", which a spreadsheet may have taken for a time and saved as "01:00:00" or "1:00 AM".
Status exit_code(SacctRow& row, Cell cell) {
  if (const size_t space = cell.find(' ');
      space != Cell::npos && cell.starts_with("12:") && same_letters(cell.substr(space), " AM")) {
    cell = cell.substr(2, space - 2);
    row.job.exit_code = 0;
  }
  cell = take_until(cell, ' ');
  if (!row.cells.count(take_until(cell, ':'), row.job.exit_code).ok() ||
      !row.cells.count(take_until(cell, ':'), row.job.exit_signal).ok()) {
    return fail("not an exit code such as 1:0");
  }
  return {};
}

Status requested_cpus(SacctRow& row, Cell cell) {
  return row.cells.count(cell, row.job.cpus_requested);
}

Status requested_nodes(SacctRow& row, Cell cell) {
  return row.cells.count(cell, row.requested_nodes);
}

Status requested_memory(SacctRow& row, Cell cell) {
  if (cell.ends_with('?')) {
    return {};
  }
  const char scope = static_cast<char>(cell.back() | 0x20);
  if ((scope == 'c' || scope == 'n') && is_digit(cell.front())) {
    row.memory_scope = scope;
    cell.remove_suffix(1);
  }
  TRY(row.cells.size(cell, kMiB, row.requested_memory));
  // Around 17.02, the flag that means "for each CPU" leaked into the number of megabytes.
  constexpr int64_t kPerCpuFlag = 0x80000000 * kMiB;
  if (row.requested_memory >= Bytes(kPerCpuFlag)) {
    row.requested_memory = Bytes(row.requested_memory->count() % kPerCpuFlag);
    row.memory_scope = 'c';
  }
  return {};
}

/// AllocGRES, which went in 20.11: "gpu:2" or "gpu:v100:2", for the whole job.
Status allocated_gres(SacctRow& row, Cell cell) {
  Tres gres;
  for (const Cell entry : split(cell, ',')) {
    const size_t colon = entry.rfind(':');
    std::optional<int64_t> count;
    if (colon != Cell::npos && row.cells.count(entry.substr(colon + 1), count).ok() && count) {
      gres.add_gres(entry.substr(0, colon), *count);
    }
  }
  row.job.request.gpus = gres.gpus();
  row.job.request.gpu_model = gres.gpu_model;
  return {};
}

template <std::optional<Bytes> Step::*memory>
Status usage_list(SacctRow& row, Cell list) {
  constexpr bool kIsTotal = memory == &Step::total_rss;
  return for_each_tres(list, [&](Cell key, Cell value) -> Status {
    if (same_letters(key, "mem")) {
      return row.cells.size(value, 1, row.step.*memory);
    }
    if (kIsTotal && same_letters(key, "cpu")) {
      return row.cells.duration(value, row.step.sampled_cpu);
    }
    if (kIsTotal && same_letters(key, "gres/gpumem")) {
      return row.cells.size(value, 1, row.step.gpu_memory);
    }
    if (kIsTotal && same_letters(key, "gres/gpuutil")) {
      return row.cells.count(value, row.step.gpu_percent);
    }
    return {};
  });
}

using enum SacctColumn::Holds;

constexpr auto kColumns = std::to_array<SacctColumn>({
    {"JobID", 12, kList, true, nullptr},
    {"JobIDRaw", 12, kWord, true, nullptr},
    {"Cluster", 10, kWord, false, cluster},
    {"User", 9, kWord, false, request_text<&Request::user>},
    {"UID", 6, kWord, false, uid},
    {"Account", 10, kWord, false, request_text<&Request::account>},
    {"Partition", 10, kList, false, request_text<&Request::partition>},
    {"QOS", 10, kWord, false, request_text<&Request::qos>},
    {"JobName", 10, kAnything, false, request_text<&Request::name>},
    {"Constraints", 19, kAnything, false, request_text<&Request::features>},
    {"State", 10, kWords, true, state},
    {"ExitCode", 8, kWord, false, exit_code},
    {"Submit", 19, kWord, false, submit},
    {"Start", 19, kWord, true, step_time<&Step::start>},
    {"End", 19, kWord, true, step_time<&Step::end>},
    {"Elapsed", 10, kWord, true, step_duration<&Step::elapsed>},
    {"ElapsedRaw", 10, kWord, true, elapsed_raw},
    {"Timelimit", 10, kWord, false, time_limit},
    {"TimelimitRaw", 12, kWord, false, time_limit_raw},
    {"AllocCPUS", 10, kWord, true, step_count<&Step::cpus>},
    {"NCPUS", 10, kWord, true, step_count<&Step::cpus>},
    {"ReqCPUS", 8, kWord, false, requested_cpus},
    {"NNodes", 8, kWord, true, step_count<&Step::nodes>},
    {"AllocNodes", 10, kWord, true, step_count<&Step::nodes>},
    {"ReqNodes", 8, kWord, false, requested_nodes},
    {"NTasks", 8, kWord, true, step_count<&Step::tasks>},
    {"NodeList", 15, kList, true, node_list},
    {"ReqMem", 10, kWord, false, requested_memory},
    {"ReqTRES", 10, kList, false, tres_list<&SacctRow::requested>},
    {"AllocTRES", 10, kList, false, tres_list<&SacctRow::allocated>},
    {"AllocGRES", 12, kList, false, allocated_gres},
    {"TotalCPU", 10, kWord, true, step_duration<&Step::cpu_time>},
    {"UserCPU", 10, kWord, true, step_duration<&Step::user_cpu>},
    {"SystemCPU", 10, kWord, true, step_duration<&Step::system_cpu>},
    {"AveCPU", 10, kWord, true, step_duration<&Step::average_cpu>},
    {"MaxRSS", 10, kWord, true, step_size<&Step::max_rss>},
    {"AveRSS", 10, kWord, true, step_size<&Step::average_rss>},
    {"TRESUsageInTot", 14, kList, true, usage_list<&Step::total_rss>},
    {"TRESUsageInMax", 14, kList, true, usage_list<&Step::max_rss>},
    {"TRESUsageInAve", 14, kList, true, usage_list<&Step::average_rss>},
    {"Comment", 14, kAnything, false, nullptr},
    {"AdminComment", 14, kAnything, false, nullptr},
    {"SystemComment", 15, kAnything, false, nullptr},
    {"Extra", 14, kAnything, false, nullptr},
    {"WorkDir", 20, kAnything, false, nullptr},
    {"SubmitLine", 20, kAnything, false, nullptr},
    {"StdOut", 20, kAnything, false, nullptr},
    {"StdErr", 20, kAnything, false, nullptr},
    {"StdIn", 20, kAnything, false, nullptr},
    {"Container", 10, kAnything, false, nullptr},
    {"Flags", 19, kList, false, nullptr},
    {"Eligible", 19, kWord, false, nullptr},
    {"Group", 9, kWord, false, nullptr},
    {"CPUTime", 10, kWord, false, nullptr},
    {"CPUTimeRAW", 10, kWord, false, nullptr},
    {"MaxVMSize", 10, kWord, false, nullptr},
});

}  // namespace

const SacctColumn* find_sacct_column(std::string_view key) {
  const auto* found = std::ranges::find_if(
      kColumns, [&](const SacctColumn& column) { return same_letters(column.name, key); });
  return found == kColumns.end() ? nullptr : found;
}

}  // namespace jobfit::formats
