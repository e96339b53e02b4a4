#pragma once

#include <string_view>
#include <vector>

#include "job/site.h"
#include "slurm/client.h"

namespace jobfit::slurm {

/// From `scontrol --oneliner show partition` and `show node`.
Result<std::vector<Partition>> parse_partitions(const Config& config, std::string_view partitions,
                                                std::string_view nodes);

}  // namespace jobfit::slurm
