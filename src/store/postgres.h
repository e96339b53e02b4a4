#pragma once

#include <memory>
#include <string>

#include "base/units.h"
#include "store/database.h"

namespace jobfit::store {

/// Connects to a PostgreSQL database that exists. A lock is waited for no longer than `patience`.
Result<std::unique_ptr<Database>> open_postgres(const std::string& url, Millis patience);

}  // namespace jobfit::store
