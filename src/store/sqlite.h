#pragma once

#include <memory>
#include <string>

#include "base/units.h"
#include "store/database.h"

namespace jobfit::store {

/// Opens a SQLite file, which is created, private to its owner, if it does not exist. ":memory:"
/// is a database with no file. A locked database is waited for no longer than `patience`.
Result<std::unique_ptr<Database>> open_sqlite(const std::string& path, Millis patience);

}  // namespace jobfit::store
