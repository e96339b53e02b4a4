#pragma once

#include <vector>

#include "predict/curve.h"
#include "predict/labels.h"
#include "predict/samples.h"

namespace jobfit::predict {

/// The last of the fixed features come from the job's traits.
constexpr size_t kTraitFeatures = 7;

/// A model's input for one job and one target. The model answers "will it need more than x?", so
/// some features depend on x, and each of those rises with x.
///
/// Trees name a feature by its group and its place there. A feature added at the end of its group
/// leaves stored models valid; any other change needs a new model format.
struct Features {
  /// The values of x, with a first guess at each chance from like jobs alone. Trees correct it.
  Curve guess;
  /// A first guess at the chance of the target's failure: see LabelTable::Habits::failures.
  std::array<float, kTargets> failure_guess{};
  /// The same for every x.
  std::vector<float> fixed;
  /// Logarithms of telling values. The feature is log x less the anchor.
  std::vector<float> anchors;
  /// A figure for each x, one table after another.
  std::vector<float> tables;

  [[nodiscard]] size_t table_count() const { return tables.size() / guess.size(); }
  /// Appends the features at the x of this place: so many of the fixed, then anchors, then tables.
  void append_row(size_t place, size_t fixed_count, std::vector<float>& rows) const;
  /// The place of the request among the values of x, or the last.
  [[nodiscard]] size_t place_of(double request) const;
};

Features features_of(Target target, const Ask& ask, const Neighbours& neighbours, bool to_limit,
                     const LabelTable& labels);

float logit(float chance);
float logistic(float margin);

}  // namespace jobfit::predict
