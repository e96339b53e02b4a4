#pragma once

#include <span>

#include "job/traffic.h"
#include "policy/room.h"

namespace jobfit::policy {

/// A placement, sized up for one demand.
struct Candidate {
  Placement placement;
  Room room;
  /// The median wait of recent jobs there, if there were enough.
  std::optional<Seconds> usual_wait;
  /// What the limit on a user's running jobs would add, until the last of an array starts.
  Seconds held_back{0};
  /// Billing units, times the QoS's usage factor.
  double charge = 0;
};

Candidate size_up(const Site& site, const Placement& placement, const Demand& demand,
                  const Traffic& traffic);

/// Of several, the one that comes nearest to holding the demand; of equals, the first.
const Candidate& nearest(std::span<const Candidate> candidates, const Demand& demand);

/// The placement to advise: the one that holds the demand and should start it soonest, or else the
/// nearest. `current` wins unless another is clearly better. Nullopt if none of `others` is.
std::optional<Candidate> better_than(const std::optional<Candidate>& current, const Site& site,
                                     std::span<const Placement> others, const Demand& demand,
                                     const Traffic& traffic);

}  // namespace jobfit::policy
