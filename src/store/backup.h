#pragma once

#include <string>

#include "base/result.h"
#include "base/units.h"

namespace jobfit::store {

struct Backup {
  Bytes size;
  int64_t schema_version = 0;
};

/// Copies one state of a SQLite store, which others may be writing, to a new private file. That
/// name has the whole copy or nothing. The store is not migrated.
Result<Backup> back_up(const std::string& location, const std::string& path);

/// Moves what a SQLite store's -wal file holds into the store's own, so that the one file is whole.
/// Closing the last connection does the same.
Status settle(const std::string& location, Millis patience);

}  // namespace jobfit::store
