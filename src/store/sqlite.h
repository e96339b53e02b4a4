#pragma once

#include <memory>
#include <string>

#include "base/units.h"
#include "store/database.h"

namespace jobfit::store {

/// Opens a SQLite file, which is created, private to its owner, if it does not exist. ":memory:"
/// is a database with no file. A locked database is waited for no longer than `patience`.
Result<std::unique_ptr<Database>> open_sqlite(const std::string& path, Millis patience);

/// Writes one state of a SQLite file into an empty one, whose path must be absolute.
Status copy_sqlite(const std::string& path, const std::string& copy, Millis patience);

}  // namespace jobfit::store
