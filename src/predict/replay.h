#pragma once

#include <functional>
#include <span>

#include "base/result.h"
#include "predict/scorecard.h"

namespace jobfit::predict {

struct Replay {
  int64_t jobs = 0;
  /// The first tenth is advised and learned from, but not scored.
  int64_t warm_up_jobs = 0;
  /// Models fitted, and those of them that went into use.
  int64_t fits = 0;
  int64_t models = 0;
  Scorecard memory;
  Scorecard time;
  /// Of the least memory that a GPU is advised to have, against the GPU that each job had.
  Scorecard gpu_memory;
};

using AdviceVisitor =
    std::function<Status(const Run& run, const Outlook& outlook, const Advice& advice)>;

constexpr int64_t warm_up_for(int64_t jobs) {
  return (jobs + 9) / 10;
}

/// Advises each of `runs`, which are sorted by submit time, from what was known when it was
/// submitted. The same runs always give the same advice. `part_of`, if given, names a second set of
/// scorecards for each run that is scored.
Result<Replay> replay(std::span<const Run> runs, double risk, const AdviceVisitor& visit,
                      const std::function<Replay*(const Run&)>& part_of = nullptr);

}  // namespace jobfit::predict
