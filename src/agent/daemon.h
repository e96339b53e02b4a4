#pragma once

#include "agent/settings.h"

namespace jobfit::agent {

/// Runs until SIGTERM or SIGINT. Only the start can fail. Threads that hang may be left running.
Status run_daemon(const Settings& settings);

}  // namespace jobfit::agent
