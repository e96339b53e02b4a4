#pragma once

#include "service/emit_scope.h"

namespace jobfit::service {

/// The jobs of a dask-jobqueue SLURMCluster.
struct DaskPlan {
  /// Its CPUs, GPUs, memory and time limit are always set.
  Request job;
  int64_t processes = 1;
  int64_t most_jobs = 1;
  std::vector<std::string> evidence;
  std::vector<std::string> warnings;
};

/// From the call's parameters, else past workers, else the site's defaults; within the limits.
Result<DaskPlan> plan_dask(const Call& call);

}  // namespace jobfit::service
