#pragma once

#include "cli/command.h"
#include "service/run.h"

namespace jobfit::cli {

constexpr Flag kRunNameFlag = {"name", "NAME",
                               "The job's name (default: as sbatch would name the script)"};
constexpr Flag kQuietFlag = {"quiet", "", "Print no summary"};

/// What `profile` adds to `run`. Any may be empty.
struct RunExtras {
  /// Once the command has started.
  std::function<void()> start;
  // These three are called on the thread that may block: often, with the job that is run; once the
  // command has ended; and once the run is recorded.
  std::function<void(const Stream& job, const std::vector<gpu::Reading>& readings)> tend;
  std::function<void(const Stream& job)> finish;
  std::function<void(const Stream& job, const service::Settings& settings)> send;
  /// In place of `tell_run`, whether or not that thread has finished. The report is null if it
  /// never got that far.
  std::function<void(const service::RunReport* report)> tell;
};

/// The summary and the warnings, or the JSON, on standard error.
void tell_run(const Invocation& call, const service::RunReport& report);

/// Runs and measures the operands. It returns only if they could not be run.
Status run_measured(Invocation& call, const RunExtras& extras);

}  // namespace jobfit::cli
