#include "cli/import.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "job/task.h"
#include "service/import_recording.h"
#include "service/series.h"
#include "service/tasks.h"
#include "service/train.h"

namespace jobfit::cli {
namespace {

std::string summary_line(const service::Imported& imported) {
  const formats::ReadSummary& read = *imported.read;
  const store::WriteCounts& written = imported.written;
  std::string line = fmt::format(
      "{}: {} ({}): {} new, {} updated, {} unchanged", printable(imported.file),
      count_of(read.jobs, "job"), name_of(read.format), format_number(amount(written.added)),
      format_number(amount(written.updated)), format_number(amount(written.unchanged)));
  if (read.array_ranges > 0) {
    line += fmt::format("; {} of array elements that never started",
                        count_of(read.array_ranges, "range"));
  }
  if (read.bad_row_count > 0) {
    line += fmt::format("; {} left out", count_of(read.bad_row_count, "bad row"));
  }
  return line + '\n';
}

std::string summary_line(const service::ImportedRecording& imported) {
  const service::RecordingCounts& counts = *imported.counts;
  std::string line =
      fmt::format("{}: {} of {} ({}): {} new", printable(imported.file),
                  count_of(counts.samples,
                           imported.format == formats::Recording::kProfile ? "stack" : "sample"),
                  count_of(std::ssize(counts.jobs), "job"), name_of(imported.format),
                  format_number(amount(counts.added)));
  if (!counts.unknown_jobs.empty()) {
    line += fmt::format("; no record yet of {}, such as {}",
                        count_of(std::ssize(counts.unknown_jobs), "job"),
                        quote(counts.unknown_jobs.front()));
  }
  return line + '\n';
}

/// Empty for a file that is not a workflow engine's.
std::string_view engine_of(const service::Imported& imported) {
  const auto format = imported.read.ok() ? std::optional(imported.read->format) : std::nullopt;
  return format == formats::Format::kNextflowTrace        ? kNextflow
         : format == formats::Format::kSnakemakeBenchmark ? kSnakemake
                                                          : "";
}

Status run_import(Invocation& call) {
  TRY_ASSIGN(formats::ReadOptions options, read_file_options(call));
  options.user = clean_text(call.arguments.value("user").value_or(""));
  options.cluster = clean_text(call.arguments.value("cluster").value_or(""));
  options.rule = call.arguments.value("rule").value_or("");
  TRY_ASSIGN(store::Store store, call.open_store(store::Store::IfAbsent::kCreate));
  std::vector<service::Imported> files;
  std::vector<std::string> refusals;
  std::vector<std::pair<std::string, formats::Recording>> later;
  for (const std::string& path : call.arguments.operands) {
    // A profile needs its job, which may be in a file that is named after it.
    if (const auto format = service::recording_at(path)) {
      later.emplace_back(path, *format);
      continue;
    }
    const service::Imported& imported =
        files.emplace_back(import_and_tell(call, store, path, options));
    if (!imported.read.ok()) {
      refusals.push_back(imported.read.error().message);
    } else if (!call.json()) {
      call.console.print(summary_line(imported));
    }
  }
  std::vector<service::ImportedRecording> recordings;
  for (const auto& [path, format] : later) {
    const service::ImportedRecording& imported =
        recordings.emplace_back(service::import_recording(store, path, format, options.strict));
    if (!imported.counts.ok()) {
      refusals.push_back(imported.counts.error().message);
      continue;
    }
    for (const std::string& warning : imported.counts->warnings) {
      call.console.warn(fmt::format("{}: {}", printable(path), warning));
    }
    if (!call.json()) {
      call.console.print(summary_line(imported));
    }
  }
  if (call.json()) {
    TRY_ASSIGN(const std::string document, service::import_json(files, recordings));
    call.console.print(document);
  }
  // The jobs are safely in, whatever becomes of this.
  if (const Status status = service::join_waiting_series(store); !status.ok()) {
    call.console.warn(status.error().within("some series have not joined their jobs").message);
  }
  std::set<std::string_view> engines;
  std::ranges::transform(files, std::inserter(engines, engines.end()), engine_of);
  const bool only_tasks = engines.erase("") == 0 && !engines.empty();
  for (const std::string_view engine : engines) {
    if (const auto counted = service::counts_tasks(store, {});
        counted.ok() && !*counted && !call.json()) {
      call.console.note(
          fmt::format("The scheduler's jobs may be the same work, so a report has these tasks only "
                      "with --cluster {}",
                      engine));
    }
  }
  if (const auto due = service::learn_from_new_jobs(store); !due.ok()) {
    call.console.warn(due.error().within("the model has not learned from these jobs").message);
  } else if (*due && !only_tasks && !call.json()) {
    call.console.note("There is enough new history for a better model: run jobfit train");
  }
  return refusals.empty() ? Status() : Error{join(refusals, "\njobfit: ")};
}

}  // namespace

service::Imported import_and_tell(Invocation& call, store::Store& store, const std::string& path,
                                  const formats::ReadOptions& options) {
  constexpr size_t kRowsShown = 20;
  Console& console = call.console;
  service::Imported imported = service::import_file(
      store, path, options, [&](std::optional<double> share) { console.progress(path, share); });
  if (imported.read.ok()) {
    const formats::ReadSummary& summary = *imported.read;
    const auto shown =
        std::span(summary.bad_rows).first(std::min(kRowsShown, summary.bad_rows.size()));
    for (const auto& [line, reason] : shown) {
      console.warn(fmt::format("{}:{}: {}", printable(path), line, reason));
    }
    if (summary.bad_row_count > std::ssize(shown)) {
      console.warn(fmt::format("{}: {} more; import --json lists the first {}", printable(path),
                               count_of(summary.bad_row_count - std::ssize(shown), "bad row"),
                               formats::kListedBadRows));
    }
    for (const std::string& warning : summary.warnings) {
      console.warn(fmt::format("{}: {}", printable(path), warning));
    }
  }
  return imported;
}

Command import_command() {
  return {
      .name = "import",
      .summary = "Add history (sacct, slurmrestd, CSV, SWF, workflows), series and profiles",
      .operands = Command::Operands::kAtLeastOne,
      .operand_name = "FILE",
      .flags = file_flags() +
               std::vector<Flag>{kTimezoneFlag,
                                 {"user", "NAME", "The owner of jobs whose record names none"},
                                 {"cluster", "NAME", "The cluster of jobs whose record names none"},
                                 {"rule", "NAME",
                                  "The rule of Snakemake benchmarks, or where it stands in their "
                                  "paths: '{rule}.{sample}.tsv'"}},
      .examples =
          "  jobfit import sacct.txt older.json.gz\n"
          "  jobfit import sacct.txt /var/spool/jobfit-agent/*.spool\n"
          "  jobfit import pipeline_info/execution_trace_*.txt benchmarks/*/*.tsv\n"
          "  sacct -a -D -P -S now-30days -o ALL | jobfit import -",
      .run = run_import};
}

}  // namespace jobfit::cli
