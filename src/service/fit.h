#pragma once

#include "job/site.h"
#include "job/traffic.h"
#include "predict/outlook.h"
#include "script/submission.h"
#include "service/job_advice.h"

// Between a submission and the site's limits. `site` has only the submitter's associations.
namespace jobfit::service {

/// A submission with the site's defaults, and what is expected of it.
struct Foreseen {
  const script::Submission& submission;
  const predict::Outlook& outlook;
};

/// How a job would fare in the best place that is open to its user.
struct Prospect {
  /// It can have all its advised memory and time.
  bool whole = true;
  double charge = 0;
  bool bills_gpus = false;
  /// Its GPUs' share of their nodes' CPUs; 0 if that is not known.
  int64_t most_cpus = 0;
};

/// Nullopt if no partition or QoS takes it.
std::optional<Prospect> prospect_of(const Site& site, const Traffic& traffic, const Foreseen& job,
                                    const predict::Advice& advice);

/// Moves `result`'s two plans to what the user may submit, and says why. `advised` is the same job,
/// or else the job on the GPUs that are advised.
void fit_to_site(const Site& site, const Traffic& traffic, const Foreseen& as_written,
                 const Foreseen& advised, JobAdvice& result);

}  // namespace jobfit::service
