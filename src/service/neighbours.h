#pragma once

#include <map>

#include "predict/history.h"
#include "store/store.h"

namespace jobfit::service {

/// Fetches from the store the same windows of history that predict::Timeline keeps in memory.
class StoredHistory {
 public:
  explicit StoredHistory(store::Store& store, JobFilter filter = {})
      : store_(store), filter_(std::move(filter)) {}

  /// What was known before `ask.at`. The result points into this object.
  Result<predict::Neighbours> around(const predict::Ask& ask);

 private:
  store::Store& store_;
  JobFilter filter_;
  std::map<int64_t, predict::Run> runs_;
};

}  // namespace jobfit::service
