#pragma once

#include "service/fit.h"
#include "service/gpu_sizes.h"

namespace jobfit::service {

/// A job that asks for GPUs, and all that is known of it.
struct GpuJob {
  const script::Submission& submission;
  const predict::Outlook& outlook;
  GpuSizes sizes;
  const Traffic& traffic;
  double risk;
  const predict::Model* model;
};

/// The job on other GPUs: its request has their number and type, and its time is for them.
struct GpuVariant {
  script::Submission submission;
  predict::Outlook outlook;
};

/// Chooses the type and number of GPUs and the CPUs that feed them, and says why. `result` comes
/// with advice for the GPUs as written, which `result.in_place` keeps. Nullopt if nothing changes.
std::optional<GpuVariant> advise_gpus(const GpuJob& job, JobAdvice& result);

}  // namespace jobfit::service
