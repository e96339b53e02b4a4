#pragma once

#include "service/why.h"
#include "slurm/client.h"

namespace jobfit::service {

/// Nullopt if none of a job's parts is pending. It runs only the commands that the reason calls
/// for, and one that fails costs only its own part of the answer, and a warning.
std::optional<insight::Pending> why_pending(const slurm::Client& client,
                                            const std::vector<QueuedJob>& parts, Api* history,
                                            const Settings& settings,
                                            std::vector<std::string>& warnings);

}  // namespace jobfit::service
