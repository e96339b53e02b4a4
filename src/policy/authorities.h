#pragma once

#include <set>

#include "policy/room.h"

namespace jobfit::policy {

/// A QoS or an association whose limits hold for a job.
struct Authority {
  const Limits& limits;
  std::string owner;
};

/// Of each limit, the first of these that sets it decides, even if a later one is tighter.
std::vector<Authority> authorities_of(const Site& site, const Placement& placement);

template <class T>
Bound first_set(const std::vector<Authority>& authorities, std::optional<T> Limits::*limit) {
  for (const auto& [limits, owner] : authorities) {
    if (limits.*limit) {
      return {amount(*(limits.*limit)), owner};
    }
  }
  return {};
}

template <class Visit>
void for_each_bound(const std::vector<Authority>& authorities, Amounts Limits::*limit,
                    Visit visit) {
  std::set<std::string_view> decided;
  for (const auto& [limits, owner] : authorities) {
    for (const auto& [resource, value] : limits.*limit) {
      if (decided.insert(resource).second) {
        visit(resource, Bound{value, owner});
      }
    }
  }
}

void lower(Bound& bound, const Bound& other);

}  // namespace jobfit::policy
