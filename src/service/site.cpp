#include "service/site.h"

#include <algorithm>

#include "formats/site_file.h"
#include "store/sites.h"

namespace jobfit::service {

Status save_site(store::Store& store, const Site& site) {
  return store::replace_site(store.database(), site);
}

Result<std::optional<Site>> load_site(store::Store& store, const Settings& settings,
                                      const std::string& user) {
  std::optional<Site> site;
  if (settings.site.empty()) {
    TRY_ASSIGN(site, store::stored_site(store.database(), user));
  } else {
    TRY_ASSIGN(site, formats::read_site_file(settings.site));
  }
  if (site && !user.empty()) {
    const bool has_own = std::ranges::count(site->associations, user, &Association::user) > 0;
    std::erase_if(site->associations, [&](const Association& each) {
      return has_own ? each.user != user : !each.user.empty();
    });
  }
  return site;
}

}  // namespace jobfit::service
