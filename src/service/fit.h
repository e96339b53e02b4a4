#pragma once

#include "job/site.h"
#include "job/traffic.h"
#include "predict/outlook.h"
#include "script/submission.h"
#include "service/job_advice.h"

// Between a submission and the site's limits. `site` has only the submitter's associations.
namespace jobfit::service {

/// Fills in what Slurm would: the account, partition, QoS, time, memory and CPUs for GPUs.
void add_site_defaults(const Site& site, script::Submission& submission);

/// Moves `result`'s two plans to what the user may submit, and says why. `submission` has the
/// site's defaults.
void fit_to_site(const Site& site, const Traffic& traffic, const script::Submission& submission,
                 const predict::Outlook& outlook, JobAdvice& result);

}  // namespace jobfit::service
