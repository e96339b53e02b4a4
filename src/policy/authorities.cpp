#include "policy/authorities.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace jobfit::policy {

std::vector<Authority> authorities_of(const Site& site, const Placement& placement) {
  std::vector<Authority> authorities;
  if (!site.enforces_limits) {
    return authorities;
  }
  std::array order = {site.find_qos(placement.partition->qos), placement.qos};
  if (placement.qos != nullptr && placement.qos->overrides_partition_qos) {
    std::ranges::reverse(order);
  }
  for (const Qos* qos : order) {
    if (qos != nullptr) {
      authorities.push_back({qos->limits, "QoS " + printable(qos->name)});
    }
  }
  if (const Association* own = placement.association) {
    authorities.push_back({own->limits, own->account.empty()
                                            ? "your association"
                                            : "account " + printable(own->account)});
  }
  return authorities;
}

void lower(Bound& bound, const Bound& other) {
  if (other.value < bound.value) {
    bound = other;
  }
}

}  // namespace jobfit::policy
