#pragma once

#include "policy/room.h"

namespace jobfit::policy {

/// How many jobs of one size a user may have, if they have no others.
struct Crowd {
  /// By the limits on jobs, and on what running jobs hold together.
  Bound running;
  /// Running or pending.
  Bound submitted;
};

Crowd crowd_for(const Site& site, const Placement& placement, const Demand& demand);

}  // namespace jobfit::policy
