#pragma once

#include "campaign/spec.h"
#include "job/site.h"

namespace jobfit::campaign {

/// This machine as a site of one node. Nullopt takes what this process may use.
Site local_site(std::optional<int64_t> cpus, std::optional<int64_t> memory);

/// What CUDA_VISIBLE_DEVICES may name here.
Texts local_gpus();

/// Leaves out of a class what only Slurm knows, and cuts its guess to the machine.
void fit_to_machine(const Site& machine, Class& kind);

}  // namespace jobfit::campaign
