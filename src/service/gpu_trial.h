#pragma once

#include "service/fit.h"
#include "service/gpu_sizes.h"

// What would become of a job on other GPUs, or with other CPUs to feed them.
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

struct GpuChoice {
  int64_t gpus;
  /// With no name, any type.
  GpuType type;
  int64_t cpus;
};

/// A choice, worked out.
struct GpuTrial {
  GpuChoice choice;
  GpuVariant job;
  Plan plan;
  /// The run may be this many times as long, and is expected to be that many.
  double stretch = 1;
  double usual_stretch = 1;
  Prospect prospect;
};

/// The chance that the job runs out of that GPU's memory. NaN is unknown.
double risk_on(const GpuJob& job, const GpuType& type);

/// `advice` is for the GPUs as written. Nullopt if the script cannot ask for the choice, or the
/// user may submit it nowhere.
std::optional<GpuTrial> try_gpus(const GpuJob& job, const predict::Advice& advice,
                                 GpuChoice choice);

}  // namespace jobfit::service
