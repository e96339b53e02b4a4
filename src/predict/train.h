#pragma once

#include <optional>
#include <span>

#include "predict/model.h"

namespace jobfit::predict {

/// Training reads no further back than this many jobs.
constexpr size_t kTrainingWindow = 120'000;
/// With fewer finished jobs than this, the history rule is used.
constexpr int64_t kLeastHistory = 500;

/// The schedule of production and of backtests alike. `jobs_then` is the number of jobs that
/// there were at the last training, or 0.
bool training_is_due(int64_t jobs_now, int64_t jobs_then);

struct Training {
  /// Absent if the history is too small.
  std::optional<Model> model;
  int64_t finished_jobs = 0;
  int64_t fitted_jobs = 0;
  /// The latest jobs, which the fit did not see.
  int64_t validation_jobs = 0;
  /// The mean log loss on those, of the new model and of what is in use: a model, or the rule.
  double loss = kUnknown;
  double current_loss = kUnknown;

  [[nodiscard]] bool no_worse() const { return model && loss <= current_loss; }
};

/// Fits a model to what was known of `runs`, sorted by submit time, just before `now`.
Result<Training> train(std::span<const Run> runs, double now, const Model* current);

}  // namespace jobfit::predict
