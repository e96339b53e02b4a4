#pragma once

#include <optional>

#include "predict/history.h"

namespace jobfit::predict {

/// What the latest runs of a job did with their GPUs, apart from what is forecast.
struct GpuHabits {
  struct Evidence {
    /// What would do: a number of GPUs, or of CPUs.
    double count;
    int64_t runs;
    /// The most CPUs that were busy in any stretch, or the mean use of the starved GPUs.
    double seen = kUnknown;
  };

  /// Some GPUs never worked. The count is 0 if none did.
  std::optional<Evidence> idle_gpus;
  /// The CPUs were all busy while the GPUs waited.
  std::optional<Evidence> starved;
  /// Timelines show CPUs idle throughout.
  std::optional<Evidence> idle_cpus;
  /// Runs whose framework took GPU memory whether it needed it or not.
  int64_t reserving_runs = 0;
};

GpuHabits gpu_habits(const Ask& ask, const Neighbours& neighbours, bool to_limit);

}  // namespace jobfit::predict
