#include "service/run_gpus.h"

#include <unistd.h>

#include <algorithm>

#include "host/sampler.h"

namespace jobfit::service {
namespace {

constexpr Millis kReadingInterval(500);
constexpr Millis kScrapeInterval(5000);

bool may_have_gpus() {
  return !environment_value("SLURM_JOB_ID") ||
         std::ranges::any_of(
             std::array{"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "CUDA_VISIBLE_DEVICES"},
             [](const char* name) { return environment_value(name).has_value(); });
}

}  // namespace

std::unique_ptr<RunGpus> RunGpus::start() {
  auto probe = may_have_gpus() ? gpu::start_detached_probe(kReadingInterval) : std::nullopt;
  if (!probe) {
    return nullptr;
  }
  const auto machine = host::Machine::open({});
  return machine.ok()
             ? std::make_unique<RunGpus>(*std::move(probe), (*machine)->proc, (*machine)->cgroups)
             : nullptr;
}

RunGpus::RunGpus(gpu::Probe probe, const host::SharedFolder& proc,
                 const host::SharedFolder& cgroups)
    : monitor_({.period = kReadingInterval}, std::move(probe)),
      command_(gpu::owners_by_descent(proc, getpid())),
      job_(gpu::owners_by_cgroup(proc, cgroups)) {
  command_.open(getpid());
  if (cgroups && environment_value("SLURM_JOB_ID")) {
    job_key_ = gpu::owners_by_cgroup(proc, cgroups)(getpid()).value_or(gpu::kOutsider);
  }
  if (job_key_ != gpu::kOutsider) {
    gpu::Claim claim;
    const auto environment = proc->read_list("self/environ");
    gpu::add_claim(environment.ok() ? *environment : "", claim);
    job_.claim(job_key_, std::move(claim));
  }
}

Status RunGpus::scrape(const std::string& dcgm_url) {
  return monitor_.scrape(dcgm_url, kScrapeInterval);
}

std::vector<gpu::Reading> RunGpus::tend(std::vector<std::string>& troubles) {
  const Deadline now = Deadline::clock::now();
  std::vector<gpu::Reading> readings = monitor_.tend(now);
  std::vector<std::string> news = monitor_.take_troubles();
  // Many machines have the library and no card, which is no news to whoever runs a command there.
  if (!monitor_.cards().empty() || !monitor_.faults().empty()) {
    std::ranges::move(news, std::back_inserter(troubles));
  }
  has_read_ = has_read_ ||
              std::ranges::count(readings, gpu::Reading::State::kRead, &gpu::Reading::state) > 0;
  command_.add(readings, {}, now);
  if (job_key_ != gpu::kOutsider) {
    const std::vector<gpu::Reading> none;
    job_.add(readings, monitor_.is_complete() ? monitor_.cards() : none, now);
  }
  return readings;
}

std::vector<GpuUse> RunGpus::take_of_command() {
  const Deadline now = Deadline::clock::now();
  const double seconds = amount(std::chrono::round<Millis>(now - std::exchange(last_taken_, now)));
  std::vector<GpuUse> uses = command_.take(getpid(), now);
  for (const GpuUse& use : uses) {
    auto& [gpu, busy_seconds, known_seconds] = totals_[use.uuid];
    gpu.uuid = use.uuid;
    gpu.model = use.model;
    for (const auto& [most, metric] : {std::pair(&gpu.peak_memory, GpuMetric::kMemory),
                                       std::pair(&gpu.memory, GpuMetric::kMemorySize)}) {
      *most = use[metric] ? std::max(most->value_or(Bytes()), Bytes(*use[metric])) : *most;
    }
    if (const auto busy = use[GpuMetric::kBusy]; busy && seconds > 0) {
      busy_seconds += amount(*busy) / 100 * seconds;
      known_seconds += seconds;
      gpu.busy = busy_seconds / known_seconds;
    }
    if (const auto milliwatts = use[GpuMetric::kPower]) {
      gpu.joules = gpu.joules.value_or(0) + amount(*milliwatts) / 1000 * seconds;
    }
  }
  return uses;
}

std::vector<GpuUse> RunGpus::take_of_job() {
  return job_.take(job_key_, Deadline::clock::now());
}

std::optional<std::vector<RunGpu>> RunGpus::totals() const {
  std::vector<RunGpu> gpus;
  gpus.reserve(totals_.size());
  for (const auto& [uuid, total] : totals_) {
    gpus.push_back(total.gpu);
  }
  return has_read_ ? std::optional(gpus) : std::nullopt;
}

}  // namespace jobfit::service
