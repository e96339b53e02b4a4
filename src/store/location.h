#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "store/database.h"

// Where a store is: the path of a SQLite file, or a PostgreSQL URL.
namespace jobfit::store {

bool is_url(std::string_view location);

/// For people: printable, and with no password. A location is printed in no other way.
std::string shown(std::string_view location);

/// Connects, with the engine that the location calls for. It migrates nothing.
Result<std::unique_ptr<Database>> open_database(const std::string& location, Millis patience);

}  // namespace jobfit::store
