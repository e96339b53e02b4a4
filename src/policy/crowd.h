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

/// An empty `model` is any.
int64_t gpus_on(const NodeShape& node, std::string_view model);

Crowd crowd_for(const Site& site, const Placement& placement, const Demand& demand);

}  // namespace jobfit::policy
