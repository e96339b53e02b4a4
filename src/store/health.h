#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/units.h"

namespace jobfit::store {

/// Of a SQLite store's file and of what it lies on.
struct FileHealth {
  Bytes size;
  unsigned mode = 0;
  bool writable = false;
  std::optional<Bytes> free_space;
  /// Such as "NFS"; empty for one that is not known to be shared over a network.
  std::string_view network_file_system;
};

Result<FileHealth> inspect_file(const std::string& path);

struct DatabaseHealth {
  /// Nullopt if the database is not a store. A blank one has version 0.
  std::optional<int64_t> version;
  /// False only for a blank PostgreSQL database, in which the role has no such right.
  bool may_make_tables = true;
  /// "wal" or "delete"; empty for PostgreSQL.
  std::string journal;
  /// The first fault that SQLite's quick check finds; empty if none.
  std::string damage;
};

/// Reads all of a file that exists. Unlike Store::open, it migrates nothing.
Result<DatabaseHealth> inspect_database(const std::string& location, Millis patience);

}  // namespace jobfit::store
