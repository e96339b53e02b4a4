#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "formats/cells.h"
#include "formats/input.h"
#include "job/job.h"

namespace jobfit::formats {

struct ReadOptions {
  /// For times that carry no offset.
  Timezone timezone;
  std::optional<DateOrder> date_order;
  std::optional<char> decimal_mark;
  /// The columns of a file that has no header, and its delimiter if that is not plain to see.
  std::vector<std::string> columns;
  std::string delimiter;
  /// For jobs whose record names none.
  std::string user;
  std::string cluster;
  /// One bad row refuses the file.
  bool strict = false;
  /// For a Snakemake benchmark, which tells neither its rule nor its date: what the user says of
  /// the rule (see formats/snakemake_rule.h), the file's whole path, and when it was written.
  std::string rule;
  std::string path;
  std::optional<Time> modified;
};

enum class Format {
  kSacctText,
  kSacctTable,
  kSlurmJson,
  kJobsCsv,
  kSwf,
  kNextflowTrace,
  kSnakemakeBenchmark
};
std::string_view name_of(Format format);

struct BadRow {
  int64_t line = 0;
  std::string reason;
};

struct ReadSummary {
  Format format = Format::kSacctText;
  int64_t jobs = 0;
  int64_t steps = 0;
  /// Steps whose job has no row.
  int64_t stray_steps = 0;
  /// Rows such as 123_[5-900], which stand for array elements that never started.
  int64_t array_ranges = 0;
  int64_t bad_row_count = 0;
  /// The first kListedBadRows of them.
  std::vector<BadRow> bad_rows;
  std::vector<std::string> warnings;
};
constexpr size_t kListedBadRows = 1000;

struct JobSink {
  std::function<Status(Job&&)> add;
  /// Forget the file's jobs, for it is about to be read again. That happens when its end shows
  /// how its start should have been read.
  std::function<Status()> restart;
  /// Optional. Called now and then with the share read, if known.
  std::function<void(std::optional<double>)> progress;
};

/// Reads job history in any supported format, which it tells from the content. Memory use does
/// not grow with the file, but for 8 bytes a job and for steps that are apart from their job.
Result<ReadSummary> read_history(Input& input, const ReadOptions& options, const JobSink& sink);

/// The sacct command whose output has all that jobfit uses.
std::string sacct_command();

}  // namespace jobfit::formats
