#pragma once

#include <vector>

#include "base/result.h"
#include "predict/forest.h"

namespace jobfit::predict {

/// Questions with yes-or-no answers, each with a first guess for the trees to correct.
struct Examples {
  /// Each split sees a random share of the features, so those that no job has are left out.
  bool with_traits = true;
  size_t fixed = 0;
  size_t anchors = 0;
  size_t tables = 0;
  std::vector<float> rows;
  std::vector<float> guesses;
  std::vector<float> answers;
  std::vector<float> weights;

  void add(const Features& features, size_t place, float guess, bool answer, float weight);
};

struct Boosting {
  int trees;
  int depth;
  double learning_rate;
  /// XGBoost's lambda and min_child_weight.
  double shrinkage;
  double least_leaf;
  /// The chance of a yes may only fall as x rises.
  bool monotone;
};

/// Fits with XGBoost, on one thread so that the same examples always give the same trees.
Result<Forest> boost(const Examples& examples, const Boosting& settings);

}  // namespace jobfit::predict
