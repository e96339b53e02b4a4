#include "insight/tally.h"

#include <algorithm>

namespace jobfit::insight {
namespace {

std::optional<double> ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

/// `usable` is the part of `held` that the job answers for.
void add_job(ResourceTally& tally, double held, double usable, std::optional<double> used,
             bool failed) {
  ++tally.allocated_jobs;
  tally.allocated += held;
  tally.failed += failed ? held : 0;
  if (used) {
    const double wasted = std::max(usable - *used, 0.0);
    ++tally.measured_jobs;
    tally.measured += held;
    tally.used += *used;
    tally.wasted += wasted;
    tally.wasted_by_failed += failed ? wasted : 0;
  }
}

}  // namespace

double Prices::cost(double cpu_seconds, double byte_seconds, double gpu_seconds) const {
  return (cpu_seconds * cpu_hour + byte_seconds / kGiB * memory_gb_hour + gpu_seconds * gpu_hour) /
         3600;
}

std::optional<double> ResourceTally::efficiency() const {
  return ratio(used, used + wasted);
}

std::optional<double> ResourceTally::unmeasured_share() const {
  return ratio(allocated - measured, allocated);
}

void Tally::add(const JobSummary& job) {
  const bool job_failed = is_failure(job.state);
  ++jobs;
  failed += job_failed ? 1 : 0;
  const double seconds = amount(job.elapsed).value_or(0);
  if (seconds == 0) {
    return;
  }
  ++ran;
  running += is_active(job.state) ? 1 : 0;
  failed_seconds += job_failed ? seconds : 0;
  if (job.cpu_millis) {
    const double held = amount(*job.cpu_millis) / 1000 * seconds;
    add_job(cpu, held, held, amount(job.cpu_time), job_failed);
  } else if (job.cpus) {
    add_job(cpu, amount(*job.cpus) * seconds, amount(job.cpus_chargeable.value_or(0)) * seconds,
            amount(job.cpu_time), job_failed);
  }
  if (job.memory) {
    const double held = amount(*job.memory) * seconds;
    // A sampled peak can miss the burst that killed the job, which then needed all that it had.
    const auto peak = job.state == State::kOutOfMemory && job.peak_memory
                          ? std::max(job.memory, job.peak_memory)
                          : job.peak_memory;
    add_job(memory, held, held, peak ? std::optional(amount(*peak) * seconds) : std::nullopt,
            job_failed);
  }
  if (job.gpus) {
    const double held = amount(*job.gpus) * seconds;
    add_job(gpu, held, held, amount(job.gpu_time), job_failed);
    if (job.gpus_used) {
      unused_gpu_seconds =
          unused_gpu_seconds.value_or(0) + std::max(held - amount(*job.gpus_used) * seconds, 0.0);
    }
    if (job.gpu_joules) {
      gpu_joules = gpu_joules.value_or(0) + amount(*job.gpu_joules);
      metered_gpu_seconds += held;
    }
  }
  if (job.state == State::kCompleted && job.time_limit) {
    limit_seconds += amount(*job.time_limit);
    limited_run_seconds += seconds;
  }
}

std::optional<double> Tally::limit_accuracy() const {
  return ratio(limited_run_seconds, limit_seconds);
}

}  // namespace jobfit::insight
