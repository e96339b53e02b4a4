#pragma once

#include "insight/tally.h"
#include "job/job.h"

namespace jobfit::insight {

/// What came of the advice for jobs that were submitted through `jobfit sbatch`.
struct Savings {
  int64_t advised = 0;
  /// Those that were submitted with changed sizes, and of them those that have run and ended.
  int64_t applied = 0;
  int64_t ended = 0;
  /// Held less than the original request would have, over the run. A raise counts against these,
  /// and a job that the advice killed saves nothing.
  double byte_seconds = 0;
  double cpu_seconds = 0;
  double limit_seconds = 0;
  /// Jobs killed at a limit that the advice had lowered, and all that they held.
  int64_t memory_kills = 0;
  int64_t time_kills = 0;
  Tally lost;
  /// Jobs that completed, and used more than their original request allowed.
  int64_t kills_averted = 0;

  void add(const Job& job);
};

}  // namespace jobfit::insight
