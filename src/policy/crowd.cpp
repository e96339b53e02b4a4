#include "policy/crowd.h"

#include "base/text.h"
#include "policy/authorities.h"

namespace jobfit::policy {

int64_t gpus_on(const NodeShape& node, std::string_view model) {
  int64_t count = 0;
  for (const auto& [type, held] : node.gpus) {
    count += model.empty() || same_letters(type, model) ? held : 0;
  }
  return count;
}

Crowd crowd_for(const Site& site, const Placement& placement, const Demand& demand) {
  const std::vector<Authority> authorities = authorities_of(site, placement);
  const Amounts allocation = allocation_of(site, *placement.partition, demand);
  Crowd crowd{first_set(authorities, &Limits::max_jobs),
              first_set(authorities, &Limits::max_submitted_jobs)};
  for (const auto limit : {&Limits::max_per_user, &Limits::max_per_account, &Limits::max_in_all}) {
    for_each_bound(authorities, limit, [&](std::string_view resource, const Bound& bound) {
      if (const auto held = allocation.find(resource);
          held != allocation.end() && held->second > 0) {
        lower(crowd.running, {std::floor(bound.value / held->second),
                              fmt::format("{} of {}", resource_label(resource), bound.owner)});
      }
    });
  }
  return crowd;
}

}  // namespace jobfit::policy
