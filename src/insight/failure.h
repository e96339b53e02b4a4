#pragma once

#include "insight/log_judge.h"
#include "job/job.h"

namespace jobfit::insight {

struct StepEnd {
  /// "batch", "0".
  std::string name;
  State state = State::kUnknown;
  std::optional<int64_t> exit_code;
  std::optional<int64_t> exit_signal;
};

/// A flag that one of a job's GPUs had while the job ran.
struct GpuTrouble {
  std::string node;
  std::string kind;
  std::string evidence;
};

/// All that is known of how an attempt ended.
struct Aftermath {
  Job job;
  std::vector<StepEnd> steps;
  LogVerdict log;
  /// Those of its nodes that Slurm blames, or has out of service now.
  std::vector<std::string> failed_nodes;
  std::vector<GpuTrouble> gpu_troubles;
};

struct Failure {
  FailureCause cause = FailureCause::kProgramError;
  /// False where only an exit code or a signal speaks for it.
  bool certain = true;
  /// Sentences.
  std::vector<std::string> evidence;
  std::vector<LogLine> lines;
  std::string fix;
  /// To stay away from.
  std::vector<std::string> nodes;
  /// Where there is more to say than the cause's own summary.
  std::string summary;

  [[nodiscard]] std::string_view headline() const {
    return summary.empty() ? words_of(cause).summary : summary;
  }
};

/// Nullopt if it shows no failure.
std::optional<Failure> failure_in(const LogVerdict& log);
std::optional<Failure> failure_of(const Aftermath& aftermath);

}  // namespace jobfit::insight
