#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "job/kind.h"
#include "store/database.h"

namespace jobfit::store {

/// The statements that take a store from one version to the next.
using Migration = std::vector<std::string_view>;

/// Entry N takes version N to N + 1. A released entry never changes.
const std::vector<Migration>& migrations();

/// 0 for a blank database. Fails for a store of a later version, and for what is not a store.
Result<int64_t> schema_version(Database& database);

/// Brings the database to the version after the last of `steps`, all at once or not at all.
/// Refuses, untouched, a store of a later version and a database that is not a store.
/// Returns the version that it had.
Result<int64_t> migrate(Database& database, std::span<const Migration> steps);

/// The column of `jobs` that holds each circle's key.
constexpr std::array<std::string_view, kCircles> kCircleColumns = {"user_key", "kind_key",
                                                                   "shape_key"};

}  // namespace jobfit::store
