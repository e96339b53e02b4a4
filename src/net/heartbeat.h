#pragma once

#include "base/units.h"
#include "net/http.h"

namespace jobfit::net {

/// What an agent says of itself with each push. It is a header, which older servers pass over.
struct Heartbeat {
  std::string cluster;
  std::string node;
  /// About the longest time between two pushes that have news.
  Seconds interval;

  /// An idle agent pushes an empty batch no more often than this.
  static constexpr Seconds kLeastGap{20};
};

void add_heartbeat(const Heartbeat& heartbeat, Request& request);
/// One that is malformed is none: a refusal would make the agent drop its samples.
std::optional<Heartbeat> heartbeat_in(const Request& request);

}  // namespace jobfit::net
