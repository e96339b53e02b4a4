#pragma once

#include "agent/pusher.h"
#include "agent/tracker.h"

namespace jobfit::agent {

/// The page at /metrics. Without a server, there is no outbox and no pusher.
std::string metrics_text(const Settings& settings, const Snapshot& snapshot, const Outbox* outbox,
                         const Pusher* pusher);

}  // namespace jobfit::agent
