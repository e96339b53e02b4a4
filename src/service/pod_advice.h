#pragma once

#include "job/workload.h"
#include "service/job_advice.h"
#include "service/train.h"

// Advice for pods. Nothing of a Slurm site's limits, or of sbatch's forms, has a part in it.
namespace jobfit::service {

struct ContainerAdvice {
  /// Its sizes are requests, and its risks are those of the limits. Its `flags` are settings, of
  /// the forms in kube/patch.h.
  JobAdvice job;
  /// The limits to have. NaN is none.
  double memory_limit = predict::kUnknown;
  double cpu_limit = predict::kUnknown;
};

struct PodEvidence {
  store::Store& store;
  /// With one, no other job is evidence.
  const std::optional<Audience>& audience;
  const CurrentModel& model;
  double risk;
};

/// For each of its containers, in order.
Result<std::vector<ContainerAdvice>> advise_workload(const PodEvidence& evidence,
                                                     const Workload& workload);

/// All that the record of one container tells of its workload.
Workload workload_of(const Request& request);

}  // namespace jobfit::service
