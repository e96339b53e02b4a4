#pragma once

#include "insight/failure.h"
#include "insight/pending.h"

// Why a pod's container failed or waits, in Kubernetes' words.
namespace jobfit::insight {

/// What Kubernetes' reason alone proves.
std::optional<Failure> failure_by_reason(const Job& job);

/// Puts a fix for a pod in the place of one for Slurm. Returns what to set in the manifest.
std::vector<std::string> mend_pod(const Job& job, Failure& failure);

Pending explain_pending_pod(const Job& job);

}  // namespace jobfit::insight
