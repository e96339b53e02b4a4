#pragma once

#include <optional>
#include <string>

#include "job/site.h"
#include "service/settings.h"
#include "store/store.h"

namespace jobfit::service {

/// Replaces the stored site, all at once.
Status save_site(store::Store& store, const Site& site);

/// From the file that the settings name, else from the store; nullopt if there is neither. It has
/// only the associations that hold for `user`: their own, or else those that name no user. An empty
/// `user` keeps all.
Result<std::optional<Site>> load_site(store::Store& store, const Settings& settings,
                                      const std::string& user);

/// `user` is as it was given to `load_site`.
std::string site_json(const Site& site, const std::string& user);

}  // namespace jobfit::service
