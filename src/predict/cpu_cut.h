#pragma once

#include <optional>

#include "predict/history.h"

namespace jobfit::predict {

/// Fewer CPUs for a job, and what that may do to its run time.
struct CpuCut {
  double cpus;
  /// The run time may be this many times as long.
  double stretch;
  /// The runs that show it, and the most CPUs that any of them used: on average, or with
  /// `by_timelines` in its busiest stretch.
  int64_t runs;
  double most_used;
  bool by_timelines = false;
};

/// Where the latest runs have timelines, the cut is to what their busiest stretch used. A mean says
/// little of the peak: twenty CPUs for an hour and two for two more average eight. So the only
/// other cut is to one core, for a job of which every recent run used no more than one.
std::optional<CpuCut> cpu_cut(const Ask& ask, const Neighbours& neighbours);

}  // namespace jobfit::predict
