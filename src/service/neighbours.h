#pragma once

#include <map>

#include "job/site.h"
#include "predict/history.h"
#include "store/store.h"

namespace jobfit::service {

/// Fetches from the store the same windows of history that predict::Timeline keeps in memory.
class StoredHistory {
 public:
  /// A site tells the size of GPUs that no series has measured, and must outlive this.
  explicit StoredHistory(store::Store& store, JobFilter filter = {}, const Site* site = nullptr)
      : store_(store), filter_(std::move(filter)), site_(site) {}

  /// What was known before `ask.at`. The result points into this object.
  Result<predict::Neighbours> around(const predict::Ask& ask);

 private:
  store::Store& store_;
  JobFilter filter_;
  const Site* site_;
  std::map<int64_t, predict::Run> runs_;
};

}  // namespace jobfit::service
