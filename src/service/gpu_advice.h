#pragma once

#include "service/gpu_trial.h"

namespace jobfit::service {

/// Chooses the type and number of GPUs and the CPUs that feed them, and says why. `result` comes
/// with advice for the GPUs as written, which `result.in_place` keeps. Nullopt if nothing changes.
std::optional<GpuVariant> advise_gpus(const GpuJob& job, JobAdvice& result);

}  // namespace jobfit::service
