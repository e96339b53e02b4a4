#pragma once

#include <string>
#include <vector>

#include "insight/log_rules.h"

// From the signs of one failure to the sign of its first cause.
namespace jobfit::insight {

/// As the log has it: neither printable nor free of secrets.
struct LogLine {
  std::string file;
  /// From 1. Unknown where the log was not read from its start.
  std::optional<int64_t> number;
  std::string text;
};

struct Sign {
  FailureCause cause = FailureCause::kProgramError;
  Weight weight = Weight::kError;
  std::vector<LogLine> lines;
  std::string_view fix;
};

/// `signs` are in the order of the log, and there is at least one.
const Sign& first_cause(std::span<const Sign> signs);

/// Slurm ended the job for a reason that is not the program's.
bool is_stop(const Sign& sign);

}  // namespace jobfit::insight
