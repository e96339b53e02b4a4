#include "formats/history.h"

#include <array>

#include "base/text.h"
#include "formats/limits.h"
#include "formats/reading.h"
#include "formats/slurm_json.h"
#include "formats/snakemake.h"
#include "formats/swf.h"
#include "formats/table.h"

namespace jobfit::formats {
namespace {

Error unrecognised(const Reading& reading, std::string_view first_line) {
  if (reading.lines.number() > kMaxPreambleLines && first_line.empty()) {
    return fail("the file starts with more than {} blank lines", kMaxPreambleLines);
  }
  if (first_line.empty()) {
    return fail("the file is empty");
  }
  if (const auto& columns = reading.options.columns; !columns.empty()) {
    return fail("no line has the {} that --columns names; the first is {}",
                count_of(std::ssize(columns), "field"), quote(first_line));
  }
  return fail(
      "found no sacct header, Slurm JSON, jobs CSV, SWF, Nextflow trace or Snakemake benchmark; "
      "the first line is {}. For sacct "
      "output with no header, name the columns with --columns. To make a new dump:\n  {}",
      quote(first_line), sacct_command());
}

/// Passes over titles and the like until a line shows the format, then reads the rest.
Status read_any(Reading& reading) {
  Lines& lines = reading.lines;
  std::string first_line;
  std::optional<Time> origin;
  for (; lines.number() <= kMaxPreambleLines + 1; lines.skip()) {
    TRY_ASSIGN(const std::string_view ahead, lines.peek_bytes(4 * kKiB));
    if (starts_json(ahead.substr(0, 4 * kKiB))) {
      return is_snakemake_json(ahead.substr(0, 4 * kKiB)) ? read_snakemake_json(reading)
                                                          : read_slurm_json(reading);
    }
    TRY_ASSIGN(auto layout, peek_header(reading));
    TRY_ASSIGN(const auto line, lines.peek());
    if (!line) {
      break;
    }
    if (trim(*line).empty()) {
      continue;
    }
    if (layout) {
      lines.skip();
    } else if (!reading.options.columns.empty()) {
      layout = layout_from_columns(*line, reading.options);
    }
    if (layout) {
      return read_table(*std::move(layout), reading);
    }
    if (is_swf_row(*line)) {
      return read_swf(origin, reading);
    }
    origin = origin ? origin : swf_origin(*line);
    if (first_line.empty()) {
      first_line = *line;
    }
  }
  return unrecognised(reading, first_line);
}

Status check_for_doubt(const Cells& cells) {
  if (!cells.date_order.known && cells.date_order.guessed) {
    return fail(
        "the date {} could have its day or its month first, and no other date in the file "
        "tells: pass --date-order dmy or --date-order mdy",
        quote(cells.date_order.doubt));
  }
  if (!cells.decimal_mark.known && !cells.decimal_mark.doubt.empty()) {
    return fail(
        "the mark in {} could set off thousands or decimals, and no other number in the "
        "file tells: pass --decimal-mark point or --decimal-mark comma",
        quote(cells.decimal_mark.doubt));
  }
  return {};
}

Error no_jobs(const ReadSummary& summary) {
  if (summary.bad_row_count > 0) {
    const BadRow& first = summary.bad_rows.front();
    return fail("no job could be read; {}, the first at line {}: {}",
                count_of(summary.bad_row_count, "bad row"), first.line, first.reason);
  }
  if (summary.steps > 0) {
    return fail(
        "holds no jobs: its {} belong to jobs whose own rows are absent, and only those "
        "hold the user and the request. Dump jobs and steps together:\n  {}",
        count_of(summary.steps, "step row"), sacct_command());
  }
  if (summary.array_ranges > 0) {
    return fail("holds no jobs: its only rows are ranges of array elements that never started");
  }
  if (summary.format == Format::kJobsCsv || summary.format == Format::kNextflowTrace ||
      summary.format == Format::kSnakemakeBenchmark) {
    return fail("holds no jobs: it has a header and no rows");
  }
  return fail(
      "holds no jobs: it has no rows. sacct shows only today's jobs unless --starttime is "
      "given");
}

}  // namespace

std::string_view name_of(Format format) {
  constexpr std::array<std::string_view, 7> kNames = {
      "sacct-text", "sacct-table",    "slurm-json",         "jobs-csv",
      "swf",        "nextflow-trace", "snakemake-benchmark"};
  return kNames.at(static_cast<size_t>(format));
}

Result<ReadSummary> read_history(Input& input, const ReadOptions& options, const JobSink& sink) {
  ReadOptions settled = options;
  std::optional<StraySteps> strays;
  while (true) {
    Reading reading(input, settled, sink, strays ? &*strays : nullptr);
    TRY(read_any(reading));
    TRY(reading.finish());
    const Cells& cells = reading.cells;
    TRY(check_for_doubt(cells));
    if (cells.date_order.guessed ||
        (cells.decimal_mark.guessed && cells.decimal_mark.known == ',')) {
      settled.date_order = cells.date_order.known;
      settled.decimal_mark = cells.decimal_mark.known;
    } else if (!strays && reading.strays_have_jobs()) {
      strays = reading.take_strays();
    } else if (reading.summary.jobs == 0) {
      return no_jobs(reading.summary);
    } else {
      return std::move(reading.summary);
    }
    TRY(input.rewind());
    TRY(sink.restart());
  }
}

}  // namespace jobfit::formats
