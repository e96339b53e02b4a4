#pragma once

#include <optional>
#include <string>

#include "job/site.h"
#include "store/database.h"

// The table `site`: a site file's text, cut so that a submission parses only its own user's part.
namespace jobfit::store {

/// Replaces the stored site, all at once. One that would not load again is refused.
Status replace_site(Database& database, const Site& site);

/// With the associations that name no user and those of `user`, or of all if `user` is empty.
Result<std::optional<Site>> stored_site(Database& database, const std::string& user);

}  // namespace jobfit::store
