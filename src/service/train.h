#pragma once

#include <optional>
#include <string>

#include "predict/train.h"
#include "store/models.h"
#include "store/store.h"

namespace jobfit::service {

/// The model in use, if there is one that can be read.
struct CurrentModel {
  std::optional<store::StoredModel> stored;
  std::optional<predict::Model> model;
  /// Why a stored model cannot be used.
  std::string fault;
  /// Enough jobs have arrived since the last training.
  bool due = false;

  [[nodiscard]] const predict::Model* get() const { return model ? &*model : nullptr; }
};

Result<CurrentModel> load_model(store::Store& store);

/// Of the last `most` jobs submitted, those that have a place in time, in that order.
Result<std::vector<predict::Run>> latest_runs(store::Store& store, size_t most);

struct Trained {
  enum class Outcome { kAccepted, kRejected, kTooLittleHistory, kNotDue };

  Outcome outcome = Outcome::kNotDue;
  /// Of the model in use afterwards, and of the one before.
  std::optional<int64_t> version;
  std::optional<int64_t> previous_version;
  predict::Training training;
};

/// Fits a model, and puts it in use if it is no worse on the latest history than what is in use.
Result<Trained> train(store::Store& store, bool only_if_due);

/// Calibrates the model in use on the jobs that have ended since it last learned, and says
/// whether training is due. It is for those who add jobs to call, never for a submission.
Result<bool> learn_from_new_jobs(store::Store& store);

}  // namespace jobfit::service
