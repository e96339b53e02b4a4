#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "store/database.h"

namespace jobfit::store {

/// How far sync has read a scheduler's history.
struct SyncCursor {
  std::string cluster;
  /// Whose jobs; empty for everyone's.
  std::string user;
  /// The store has all that happened before this.
  Time read_until;
  Time synced_at;
};

Result<std::vector<SyncCursor>> sync_cursors(Database& database);
/// When any sync last read history.
Result<std::optional<Time>> last_synced(Database& database);
Status save_cursor(Database& database, const SyncCursor& cursor);

}  // namespace jobfit::store
