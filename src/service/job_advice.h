#pragma once

#include <string>
#include <vector>

#include "predict/advice.h"

namespace jobfit::service {

/// Sizes for a job, and the sbatch options that ask for them.
struct Plan {
  predict::Advice advice;

  /// --partition and --qos, where they change.
  std::vector<std::string> placement;
  /// The options for another type or number of GPUs.
  std::vector<std::string> gpu_flags;
  bool fewer_gpus = false;
  /// Those, after an option for each size that changes.
  std::vector<std::string> flags;

  /// The chance that memory, time or, where that is known, GPU memory kills the job, at the advice
  /// or at the request.
  [[nodiscard]] double combined(double predict::Sizing::*chance) const;
};

/// How advice stands with the site's limits. NaN is unknown.
struct SiteFit {
  std::string requested_partition;
  std::string requested_qos;
  std::string partition;
  std::string qos;
  /// False if no memory, time, partition or QoS would make Slurm start the job.
  bool submittable = true;
  double max_time = predict::kUnknown;
  double max_memory = predict::kUnknown;
  /// More than 1 if the work fits no time limit, and must go on from checkpoints.
  int64_t successive_jobs = 1;
  double usual_wait = predict::kUnknown;
  /// Billing units, times the QoS's usage factor.
  double requested_billing = predict::kUnknown;
  double billing = predict::kUnknown;
  /// Over the expected run, and all the elements of an array.
  double saved_billing_seconds = predict::kUnknown;
  /// The user's fair-share factor, and the usage behind it in billing-seconds.
  double fair_share = predict::kUnknown;
  double usage = predict::kUnknown;
};

/// The GPUs to ask for.
struct GpuAdvice {
  int64_t count = 0;
  /// Empty for any.
  std::string type;
  /// The time allows for a run that is this many times as long as with the request.
  double slowdown = 1;
};

/// Advice for one job, or one component of a heterogeneous job, in the form of its own script.
struct JobAdvice : Plan {
  /// With the site's defaults, where they are known.
  Request request;
  int64_t array_elements = 0;
  /// How many of them memory or time is expected to kill, at the advice.
  double expected_kills = predict::kUnknown;
  /// The risk that was asked for.
  double risk = 0;
  std::optional<int64_t> model_version;
  /// What --apply does: memory, time, and a cut of CPUs that timelines prove, within the limits of
  /// where the job is sent now. It is for the GPUs as written.
  Plan in_place;
  std::optional<SiteFit> site;
  /// Absent for a job without GPUs.
  std::optional<GpuAdvice> gpu;
  /// The chances that the request as written ends in each way. NaN is unknown.
  double oom = predict::kUnknown;
  double timeout = predict::kUnknown;
  double other_failure = predict::kUnknown;
  bool runs_to_limit = false;
  std::vector<std::string> evidence;
  std::vector<std::string> warnings;
  /// Those of the warnings that are about jobfit's own state, not about the job.
  std::vector<std::string> asides;
};

}  // namespace jobfit::service
