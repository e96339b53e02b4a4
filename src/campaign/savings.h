#pragma once

#include "campaign/campaign.h"

namespace jobfit::campaign {

/// By Resource: byte-seconds, seconds of time limit, core-seconds and GPU-seconds.
using Held = std::array<double, kResources.size()>;

struct Savings {
  /// By every attempt that has ended, pilots and killed ones too.
  Held allocated{};
  /// Had each job run once, at its class's guess, for as long as it did.
  Held guessed{};
  int64_t kills = 0;
};

Savings savings_of(const Campaign& campaign);

}  // namespace jobfit::campaign
