#pragma once

#include <vector>

#include "predict/curve.h"
#include "predict/samples.h"

// The history rule: a distribution of need from the recent runs of the same job, and nothing else.
namespace jobfit::predict {

/// The runs that advice is explained by, and that the rule is fitted to.
struct LikeJobs {
  Circle circle = Circle::kKind;
  /// The last to end first.
  std::vector<Sample> samples;

  /// Three whole runs, or a kill.
  [[nodiscard]] bool enough() const;
  [[nodiscard]] double largest() const;
};

LikeJobs like_jobs(Target target, const Ask& ask, const Neighbours& neighbours, bool to_limit);

/// Fills in `curve.above`. There must be a sample.
void fit_rule(const LikeJobs& like, Curve& curve);

/// The recent share of like jobs that failed, other than for memory or time.
double other_failure_rate(const Ask& ask, const Neighbours& neighbours);

}  // namespace jobfit::predict
