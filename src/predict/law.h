#pragma once

#include "predict/curve.h"
#include "predict/factors.h"

// How a program's need follows its inputs and parameters, from everyone's runs of it.
namespace jobfit::predict {

/// A distribution of need: a mixture of Student's t in logarithms.
struct Expected {
  std::vector<Guess> guesses;

  [[nodiscard]] double chance_above(double value) const;
  [[nodiscard]] double quantile(double probability) const;
};

/// A figure of the job that lies outside those of all the runs.
struct Novelty {
  std::string name;
  /// Against the largest seen if above 1, and the smallest if below. 1 if no run set it.
  double ratio = 1;
};

class Law {
 public:
  /// Nullopt if the job has no traits, or its programs have too few measured runs. It points into
  /// `neighbours`' runs.
  static std::optional<Law> fit(Target target, const Ask& ask, const Neighbours& neighbours);

  /// For the job itself, or for another element of its array.
  [[nodiscard]] Expected expect(const Traits& traits) const;
  /// The furthest first.
  [[nodiscard]] std::vector<Novelty> novelties(const Traits& traits) const;
  /// What need was found to follow. It names nothing but the job's own traits.
  [[nodiscard]] std::vector<std::string> drivers() const;
  [[nodiscard]] std::span<const Sample> runs() const { return runs_; }

 private:
  Law(Target target, const Ask& ask, std::vector<Sample> runs);

  Target target_;
  Ask ask_;
  std::vector<Sample> runs_;
  std::vector<Variable> variables_;
  /// So many of the first variables are the regression's factors.
  size_t fitted_;
  Regression regression_;
};

}  // namespace jobfit::predict
