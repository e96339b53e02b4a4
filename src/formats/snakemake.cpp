#include "formats/snakemake.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/snakemake_rule.h"
#include "job/task.h"

namespace jobfit::formats {
namespace {

using Cell = std::string_view;

enum BenchmarkField { kSeconds, kRss, kLoad, kCpuTime, kRuleName, kThreads, kResources, kFields };
constexpr std::array<Cell, kFields> kNames = {"s",         "max_rss", "mean_load", "cpu_time",
                                              "rule_name", "threads", "resources"};
using BenchmarkCells = std::array<Cell, kFields>;

/// A number in a dictionary, as Python or JSON writes one.
std::optional<double> resource(Cell resources, Cell name) {
  for (const char mark : {'\'', '"'}) {
    const std::string key = fmt::format("{0}{1}{0}:", mark, name);
    if (const size_t at = resources.find(key); at != Cell::npos) {
      Cell rest = trim(resources.substr(at + key.size()));
      rest.remove_prefix(rest.starts_with(mark) ? 1 : 0);
      const auto value = parse_real(trim(rest.substr(0, rest.find_first_of(",}'\""))));
      return value > 0 && value < amount(kMaxCount) ? value : std::nullopt;
    }
  }
  return std::nullopt;
}

/// Snakemake hands these numbers to sbatch as they are, which makes them MiB and minutes.
void read_resources(Cell resources, Request& request) {
  const auto each = resource(resources, "mem_mb_per_cpu");
  const auto megabytes =
      each && request.cpus ? *each * amount(*request.cpus) : resource(resources, "mem_mb");
  if (megabytes) {
    request.memory = to_bytes(*megabytes * kMiB);
  }
  if (const auto minutes = resource(resources, "runtime")) {
    request.time_limit = to_seconds(*minutes * 60);
  }
}

/// Only a job that succeeded leaves a benchmark. `repeat` counts the file's rows.
Result<Job> benchmark_job(const BenchmarkCells& fields, int64_t repeat, Reading& reading) {
  // Each is a plain decimal, which this holds in thousandths.
  std::array<std::optional<Millis>, kRuleName> figures;
  Hash sum = Hash().with(benchmark_name(reading.options.path)).with(repeat);
  for (size_t field = 0; field < figures.size(); ++field) {
    if (!reading.cells.seconds(fields[field], figures[field]).ok()) {
      return bad_cell(kNames[field], fields[field], fail("not a number in range"));
    }
    sum = sum.with(figures[field].value_or(Millis()).count());
  }
  if (!figures[kSeconds]) {
    return fail("s is empty");
  }
  Job job{.cluster = std::string(kSnakemake),
          .id = fmt::format("smk-{:012x}", sum.value() >> 16),
          .request = {.name = clean_text(fields[kRuleName] == "-" ? "" : fields[kRuleName]),
                      .nodes = 1},
          .end = reading.options.modified,
          .elapsed = std::chrono::round<Seconds>(*figures[kSeconds]),
          .state = State::kCompleted,
          .exit_code = 0};
  if (const Status read = reading.cells.count(fields[kThreads], job.request.cpus); !read.ok()) {
    return bad_cell("threads", fields[kThreads], read.error());
  }
  read_resources(fields[kResources], job.request);
  Usage& usage = job.usage;
  usage.peak_memory = to_bytes(amount(figures[kRss]).value_or(0) * kMiB);
  // Up to 7, cpu_time leaves out children that have ended, and mean_load is a percentage. Where
  // mean_load is a plain ratio instead, cpu_time is whole and the larger.
  const double loaded = amount(figures[kLoad]).value_or(0) / 100 * amount(*figures[kSeconds]);
  const double used = std::max(amount(figures[kCpuTime]).value_or(0), loaded);
  // A job that ended before the second sample shows 0.
  if (used > 0) {
    usage.cpu_time = Millis(std::llround(1000 * std::min(used, amount(kMaxCount))));
  }
  usage.memory_source = usage.cpu_source = Source::kTrace;
  return job;
}

Status add(Job&& job, Reading& reading) {
  if (job.request.name.empty()) {
    TRY_ASSIGN(job.request.name, rule_of_benchmark(reading.options.path, reading.options.rule));
  }
  return reading.add_whole_job(std::move(job));
}

class SnakemakeDialect : public Dialect {
 public:
  explicit SnakemakeDialect(std::span<const std::string> keys) : keys_(keys.begin(), keys.end()) {}

  Status check_columns(Reading& /*reading*/) const override { return {}; }

  Status parse(Row row, Reading& reading, Record& record) const override {
    BenchmarkCells fields;
    for (size_t field = 0; field < fields.size(); ++field) {
      const auto found = std::ranges::find(keys_, column_key(kNames[field]));
      fields[field] = found == keys_.end() ? Cell() : row[found - keys_.begin()];
    }
    TRY_ASSIGN(record.job, benchmark_job(fields, reading.summary.jobs, reading));
    return {};
  }

  Status accept(Record&& record, Reading& reading) const override {
    return add(std::move(record.job), reading);
  }

 private:
  std::vector<std::string> keys_;
};

Result<Job> job_in_json(Cell line, Reading& reading) {
  // Nothing that is read lies deeper, and dump() recurses.
  const auto shallow = [](int depth, auto /*event*/, auto& /*value*/) { return depth <= 2; };
  const auto object = nlohmann::json::parse(line, shallow, false);
  if (!object.is_object()) {
    return fail("the line is not a JSON object");
  }
  std::array<std::string, kFields> texts;
  BenchmarkCells fields;
  for (size_t field = 0; field < fields.size(); ++field) {
    if (const auto found = object.find(kNames[field]); found != object.end() && !found->is_null()) {
      texts[field] = found->is_string() ? found->get<std::string>() : found->dump();
      fields[field] = trim(texts[field]);
    }
  }
  return benchmark_job(fields, reading.summary.jobs, reading);
}

}  // namespace

bool is_snakemake_header(std::span<const std::string> keys) {
  const auto has = [&](Cell key) { return std::ranges::count(keys, key) > 0; };
  return has("s") && (has("hms") || has("maxrss"));
}

std::unique_ptr<Dialect> snakemake_dialect(std::span<const std::string> keys) {
  return std::make_unique<SnakemakeDialect>(keys);
}

bool is_snakemake_json(std::string_view text) {
  return take_until(text, '\n').find(R"("h:m:s":)") != Cell::npos;
}

Status read_snakemake_json(Reading& reading) {
  reading.summary.format = Format::kSnakemakeBenchmark;
  reading.cells.decimal_mark.known = '.';
  while (true) {
    TRY_ASSIGN(const auto line, reading.peek_row([](Cell text) { return trim(text).empty(); }));
    if (!line) {
      return {};
    }
    auto job = job_in_json(*line, reading);
    TRY(job.ok() ? add(*std::move(job), reading)
                 : reading.reject(reading.lines.number(), job.error().message));
    reading.lines.skip();
  }
}

}  // namespace jobfit::formats
