#pragma once

#include <optional>
#include <string>

#include "base/units.h"
#include "store/database.h"

// The table `models`: a row for each training. The one in use is the last that was accepted.
namespace jobfit::store {

struct StoredModel {
  /// From 1, in the order of training.
  int64_t version = 0;
  /// The model has learned from jobs that ended up to then.
  Time learned_until;
  std::string bytes;
};

Result<std::optional<StoredModel>> current_model(Database& database);

/// The number of jobs that the store had at the last training, accepted or not; 0 with none.
Result<int64_t> jobs_at_last_training(Database& database);

/// Records a training and returns its version. With `bytes` empty, the model was not accepted and
/// the current one stays. Only the last few models keep their bytes.
Result<int64_t> add_model(Database& database, Time trained_at, int64_t jobs, Time learned_until,
                          std::string_view bytes);

/// Replaces a model by itself with more learned, unless another process has done so since `before`.
Status update_model(Database& database, const StoredModel& before, Time learned_until,
                    std::string_view bytes);

struct Training {
  int64_t version = 0;
  Time at;
  /// That the store had then.
  int64_t jobs = 0;
};

/// The one that gave the model in use.
Result<std::optional<Training>> current_training(Database& database);

/// The last replay of the history, of which the store keeps one.
struct StoredReplay {
  Time computed_at;
  /// That the store had then.
  int64_t jobs = 0;
  double risk = 0;
  /// JSON, which names no user.
  std::string scores;
};

Result<std::optional<StoredReplay>> read_replay(Database& database);
Status save_replay(Database& database, const StoredReplay& replay);

}  // namespace jobfit::store
