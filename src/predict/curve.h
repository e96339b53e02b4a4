#pragma once

#include <span>
#include <vector>

#include "predict/run.h"

namespace jobfit::predict {

/// The values that a person would type, in rising order: sizes about 3% apart, and whole minutes.
/// Below least_grant() it goes on with values that only describe a distribution.
std::span<const double> ladder(Target target);
double least_grant(Target target);
/// The least grant on the ladder that is at least `value`, or `value` if that is off its top.
double round_up(Target target, double value);

/// A distribution of need: above[i] is the chance that it is more than values[i].
struct Curve {
  Target target = Target::kMemory;
  std::vector<double> values;
  std::vector<float> logs;
  std::vector<float> above;

  /// The ladder up to `top`, with `request` put in if it is known, and all chances 0.
  static Curve over(Target target, double top, double request);

  [[nodiscard]] size_t size() const { return values.size(); }
  /// The chance of needing more than `value`, interpolated.
  [[nodiscard]] double chance_above(double value) const;
  /// The value that need stays within with this probability, interpolated.
  [[nodiscard]] double quantile(double probability) const;
  [[nodiscard]] double mean() const;
  /// The same distribution for a need that is `factor` times as large.
  [[nodiscard]] Curve stretched(double factor) const;
};

/// The chance that a job which was killed at `bound` needs more than `value`: it halves with
/// every fifth more.
double chance_beyond_kill(double value, double bound);

}  // namespace jobfit::predict
