#pragma once

#include <string>
#include <vector>

#include "base/units.h"

namespace jobfit {

/// What recent history shows of one partition under one QoS.
struct Lane {
  std::string partition;
  std::string qos;
  /// How long each of the cluster's latest submissions waited to start.
  std::vector<Seconds> waits;
  /// Of one user: jobs that have not ended, and whether any of their latest ran here.
  int64_t own_active = 0;
  bool own_used = false;
};

using Traffic = std::vector<Lane>;

}  // namespace jobfit
