#pragma once

#include "job/site.h"
#include "script/submission.h"

namespace jobfit::service {

/// Fills in what Slurm would: the account, partition, QoS, time, memory and CPUs for GPUs.
void add_site_defaults(const Site& site, script::Submission& submission);

}  // namespace jobfit::service
