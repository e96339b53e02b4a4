#pragma once

#include "job/standing.h"
#include "slurm/client.h"

namespace jobfit::slurm {

/// Slurm's administrators and account coordinators.
Result<std::vector<Standing>> read_standings(const Client& client);

}  // namespace jobfit::slurm
