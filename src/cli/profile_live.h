#pragma once

#include "cli/command.h"
#include "service/profiler.h"

// Sampling what runs now.
namespace jobfit::cli {

/// Runs the operands as `jobfit run` does. It returns only if they could not be run.
Status profile_own_command(Invocation& call, int64_t rate);

/// Until the target ends, the duration is over or a signal comes.
Status profile_target(Invocation& call, const service::ProfileTarget& target, int64_t rate,
                      std::optional<Millis> duration);

}  // namespace jobfit::cli
