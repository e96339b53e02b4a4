#include "formats/nextflow.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "job/task.h"

namespace jobfit::formats {
namespace {

using Cell = std::string_view;

/// What a row says, before its fields are weighed against each other.
struct Task {
  Job job;
  std::string status;
  std::string hash;
  std::string label;
  std::optional<Millis> duration;
  std::optional<Millis> realtime;
  std::optional<Millis> limit;
  /// Of one CPU, in thousandths of a percent.
  std::optional<Millis> cpu_share;
  std::optional<Bytes> rss;
};

Status text(Cell cell, std::string& target) {
  target = clean_text(cell);
  return {};
}

/// "3m 4s", "1d 2h", "8.5s", "931ms" or, raw, a number of milliseconds.
Status span(Cells& cells, Cell cell, std::optional<Millis>& target) {
  constexpr auto kUnits = std::to_array<std::pair<Cell, double>>(
      {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}});
  const Error wrong = fail("not a duration such as 3m 4s, or a number of milliseconds");
  if (!is_letter(cell.back())) {
    std::optional<int64_t> count;
    if (!cells.whole(cell, kMaxSeconds, count).ok() || !count) {
      return wrong;
    }
    target = Millis(*count);
    return {};
  }
  double total = 0;
  for (const Cell word : split_words(cell)) {
    const size_t length = std::ranges::find_if(word, is_letter) - word.begin();
    const auto value = parse_real(word.substr(0, length));
    const auto* unit = std::ranges::find_if(
        kUnits, [&](const auto& each) { return same_letters(each.first, word.substr(length)); });
    if (!value || *value < 0 || unit == kUnits.end()) {
      return wrong;
    }
    total += *value * unit->second;
  }
  if (total > amount(kMaxSeconds)) {
    return wrong;
  }
  target = Millis(std::llround(total));
  return {};
}

/// "2026-03-01 14:05:00.123" on the clock of the machine that ran Nextflow or, raw, Unix
/// milliseconds.
Status moment(Cells& cells, Cell cell, std::optional<Time>& target) {
  if (cell.find(':') != Cell::npos) {
    return cells.time(cell, target);
  }
  constexpr int64_t kYear2001 = 978'307'200'000;
  std::optional<int64_t> count;
  if (!cells.whole(cell, kMaxSeconds, count).ok() || (count != 0 && count < kYear2001)) {
    return fail("not a time such as 2026-03-01 14:05:00.123, or Unix milliseconds");
  }
  if (count > 0) {
    target = Time(Seconds(*count / 1000));
  }
  return {};
}

/// Nextflow's KB, MB and GB are binary.
Status size(Cells& cells, Cell cell, std::optional<Bytes>& target) {
  cell.remove_suffix(cell.ends_with(" B") ? 2 : 0);
  return cells.size(cell, 1, target);
}

Status share(Cells& cells, Cell cell, std::optional<Millis>& target) {
  cell.remove_suffix(cell.ends_with('%') ? 1 : 0);
  return cells.seconds(trim(cell), target).ok() ? Status() : fail("not a percentage such as 98.5%");
}

Status task_exit_code(Cells& cells, Cell cell, std::optional<int64_t>& target) {
  // Nextflow's mark for a task that left no exit code, and what some executors give in its place.
  return cell == "2147483647" || cell == "-1" ? Status() : cells.whole(cell, kMaxCount, target);
}

struct Column {
  Cell key;
  Status (*read)(Cells& cells, Cell cell, Task& task);
};

constexpr auto kTraceColumns = std::to_array<Column>({
    {"hash", [](Cells&, Cell cell, Task& t) { return text(cell, t.hash); }},
    {"process", [](Cells&, Cell cell, Task& t) { return text(cell, t.job.request.name); }},
    {"name", [](Cells&, Cell cell, Task& t) { return text(cell, t.label); }},
    {"status", [](Cells&, Cell cell, Task& t) { return text(cell, t.status); }},
    {"queue", [](Cells&, Cell cell, Task& t) { return text(cell, t.job.request.partition); }},
    {"hostname", [](Cells&, Cell cell, Task& t) { return text(cell, t.job.node_list); }},
    {"exit", [](Cells& c, Cell cell, Task& t) { return task_exit_code(c, cell, t.job.exit_code); }},
    {"cpus", [](Cells& c, Cell cell, Task& t) { return c.count(cell, t.job.request.cpus); }},
    {"memory", [](Cells& c, Cell cell, Task& t) { return size(c, cell, t.job.request.memory); }},
    {"time", [](Cells& c, Cell cell, Task& t) { return span(c, cell, t.limit); }},
    {"submit", [](Cells& c, Cell cell, Task& t) { return moment(c, cell, t.job.submit); }},
    {"start", [](Cells& c, Cell cell, Task& t) { return moment(c, cell, t.job.start); }},
    {"complete", [](Cells& c, Cell cell, Task& t) { return moment(c, cell, t.job.end); }},
    {"duration", [](Cells& c, Cell cell, Task& t) { return span(c, cell, t.duration); }},
    {"realtime", [](Cells& c, Cell cell, Task& t) { return span(c, cell, t.realtime); }},
    {"pcpu", [](Cells& c, Cell cell, Task& t) { return share(c, cell, t.cpu_share); }},
    {"rss", [](Cells& c, Cell cell, Task& t) { return size(c, cell, t.rss); }},
    {"peakrss",
     [](Cells& c, Cell cell, Task& t) { return size(c, cell, t.job.usage.peak_memory); }},
});

constexpr Cell kUnusedColumns =
    "taskid nativeid tag module container disk attempt pmem vmem peakvmem rchar wchar syscr syscw "
    "readbytes writebytes volctxt invctxt workdir script scratch env erroraction cpumodel";

const Column* find_column(Cell key) {
  const auto* found = std::ranges::find(kTraceColumns, key, &Column::key);
  return found == kTraceColumns.end() ? nullptr : found;
}

/// An exit code names a signal and not its sender, so the rest of the record must not gainsay it.
State state_of_failure(const Job& job) {
  // Nextflow has Slurm send SIGUSR2 30 s before the limit, and Slurm may be a minute early.
  constexpr Seconds kWarning(120);
  const auto& limit = job.request.time_limit;
  const bool timed = limit && job.elapsed;
  const bool near_limit = timed && *job.elapsed + kWarning >= *limit;
  if ((job.exit_code == 140 && (near_limit || !timed)) || (job.exit_code == 143 && near_limit) ||
      (timed && job.elapsed >= limit && job.exit_code.value_or(137) == 137)) {
    return State::kTimeout;
  }
  const bool had_room = job.usage.peak_memory && job.request.memory &&
                        2 * amount(*job.usage.peak_memory) < amount(*job.request.memory);
  return job.exit_code == 137 && !had_room ? State::kOutOfMemory : State::kFailed;
}

Result<State> task_state(const Task& task) {
  const auto is = [&](Cell status) { return same_letters(task.status, status); };
  if (is("COMPLETED") || is("CACHED") || (is("") && task.job.exit_code == 0)) {
    return State::kCompleted;
  }
  if (is("FAILED") || (is("") && task.job.exit_code)) {
    return state_of_failure(task.job);
  }
  // Tasks that have not ended are written only when the run stops, and never heard of again.
  if (is("ABORTED") || is("NEW") || is("SUBMITTED") || is("RUNNING")) {
    return State::kCancelled;
  }
  if (!is("")) {
    return bad_cell("status", task.status, fail("not COMPLETED, CACHED, FAILED or ABORTED"));
  }
  return fail("the row has neither a status nor an exit code");
}

/// `duration` counts from submission, and `realtime` is the script's own run.
void settle_figures(Task& task) {
  Job& job = task.job;
  const auto seconds = [](Millis span) { return std::chrono::round<Seconds>(span); };
  if (!job.end && job.submit && task.duration) {
    job.end = std::min(*job.submit + seconds(*task.duration), Time(Seconds(kMaxSeconds)));
  }
  if (task.realtime) {
    job.elapsed = seconds(*task.realtime);
  }
  if (task.limit) {
    job.request.time_limit = seconds(*task.limit);
  }
  if (task.realtime && task.cpu_share) {
    const double used = amount(*task.realtime) * amount(*task.cpu_share) / 100;
    job.usage.cpu_time = Millis(std::llround(1000 * std::min(used, amount(kMaxCount))));
  }
  job.usage.peak_memory = std::max(job.usage.peak_memory, task.rss);
  job.usage.memory_source = job.usage.cpu_source = Source::kTrace;
  job.request.nodes = 1;
  normalise(job);
}

class NextflowDialect : public Dialect {
 public:
  explicit NextflowDialect(std::span<const std::string> keys) : keys_(keys.begin(), keys.end()) {
    std::ranges::transform(keys, std::back_inserter(columns_), find_column);
  }

  Status check_columns(Reading& reading) const override {
    if (!has("process") && !has("name")) {
      return fail("the Nextflow trace has neither process nor name: add one to trace.fields");
    }
    std::vector<std::string> lacking;
    for (const Cell field : {"status", "realtime", "%cpu", "peak_rss", "cpus", "memory", "time"}) {
      if (!has(column_key(field))) {
        lacking.emplace_back(field);
      }
    }
    if (!lacking.empty()) {
      reading.warn(fmt::format("the trace lacks {}: for a full report, add to trace.fields",
                               join(lacking, ", ")));
    }
    if (!tells_outcome()) {
      reading.warn(
          "the trace has neither status nor exit, so its tasks are taken to have completed");
    }
    if (!identifies()) {
      reading.warn(
          "the trace has neither hash nor a date, so CACHED rows cannot be told from the tasks "
          "that they repeat, and are left out");
    }
    return {};
  }

  Status parse(Row row, Reading& reading, Record& record) const override {
    Task task{.status = tells_outcome() ? "" : "COMPLETED"};
    for (size_t place = 0; place < row.size(); ++place) {
      const Column* column = columns_[place];
      const Cell cell = row[place];
      // A process may well be called NONE.
      const bool is_name = keys_[place] == "process" || keys_[place] == "name";
      if (column == nullptr || cell.empty() || (is_name ? cell == "-" : is_unknown_word(cell))) {
        continue;
      }
      if (const Status read = column->read(reading.cells, cell, task); !read.ok()) {
        return bad_cell(column->key, cell, read.error());
      }
    }
    Job& job = task.job;
    if (job.request.name.empty()) {
      job.request.name =
          task.label.substr(0, std::min(task.label.find(" ("), task.label.find("\u00a0(")));
    }
    if (job.request.name.empty()) {
      return fail("the row names no process");
    }
    settle_figures(task);
    if (!job.elapsed && job.start && job.end) {
      return fail("complete is before start");
    }
    TRY_ASSIGN(job.state, task_state(task));
    job.cluster = kNextflow;
    job.id = id_of(task, row, reading.lines.number());
    record.job = std::move(job);
    return {};
  }

  Status accept(Record&& record, Reading& reading) const override {
    return record.job.id.empty() ? Status() : reading.add_whole_job(std::move(record.job));
  }

  /// Nextflow quotes nothing.
  [[nodiscard]] bool may_hold(size_t column, std::string_view mark) const override {
    const Cell key = keys_[column];
    return key == "script" || key == "env" ||
           (mark != "\n" && (key == "name" || key == "tag" || key == "module" || key == "queue"));
  }

  [[nodiscard]] bool ignores(size_t column) const override { return columns_[column] == nullptr; }

 private:
  [[nodiscard]] bool has(Cell key) const { return std::ranges::count(keys_, key) > 0; }
  [[nodiscard]] bool tells_outcome() const { return has("status") || has("exit"); }
  [[nodiscard]] bool identifies() const {
    return has("hash") || has("submit") || has("start") || has("complete");
  }

  /// A CACHED row is the first run's record again, but for its status, and so gets the same id.
  /// Each retry has its own hash. Empty for a row that is to be left out.
  [[nodiscard]] std::string id_of(const Task& task, Row row, int64_t line) const {
    std::string hash = task.hash;
    std::erase(hash, '/');
    if (!hash.empty() && hash.find_first_not_of("0123456789abcdef") == std::string::npos) {
      return "nf-" + hash;
    }
    if (!identifies() && same_letters(task.status, "CACHED")) {
      return "";
    }
    Hash sum = Hash().with(identifies() ? 0 : line);
    for (size_t place = 0; place < row.size(); ++place) {
      const Cell key = keys_[place];
      if (key != "status" && key != "taskid") {
        sum = sum.with(row[place]);
      }
    }
    return fmt::format("nf-{:012x}", sum.value() >> 16);
  }

  std::vector<std::string> keys_;
  /// Null for those that are not used.
  std::vector<const Column*> columns_;
};

}  // namespace

bool is_nextflow_column(std::string_view key) {
  static const auto unused = split_words(kUnusedColumns);
  return find_column(key) != nullptr || std::ranges::count(unused, key) > 0;
}

std::unique_ptr<Dialect> nextflow_dialect(std::span<const std::string> keys) {
  return std::make_unique<NextflowDialect>(keys);
}

}  // namespace jobfit::formats
