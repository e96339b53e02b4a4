#include "predict/container_sizes.h"

#include <algorithm>

namespace jobfit::predict {
namespace {

constexpr ptrdiff_t kFewestPods = 3;
constexpr size_t kMostPods = 30;
/// The runtime's own start is charged to the container.
constexpr double kLeastMemory = 32 * kMiB;
constexpr double kLeastCpuLimit = 0.1;
/// A request is this much above the usual use, and a limit of CPUs above the busiest stretch.
constexpr double kUsualMargin = 1.1;
constexpr double kPeakMargin = 1.25;
/// Use above this share of a limit of CPUs was probably held back by it.
constexpr double kThrottled = 0.9;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// A request that is about right is not worth a change.
double unless_close(double now, double wanted) {
  return now >= wanted / kUsualMargin && now <= wanted * kPeakMargin ? now : wanted;
}

double round_cpus(double cpus) {
  const auto values = ladder(Target::kCpus);
  const auto found = std::ranges::lower_bound(values, cpus);
  return std::round(1000 * (found == values.end() ? cpus : *found)) / 1000;
}

void size_memory(const Request& request, ContainerSizes& sizes) {
  const Forecast& forecast = sizes.outlook.of(Target::kMemory);
  Sizing& memory = sizes.advice.of(Target::kMemory);
  const double limit = forecast.request;
  const double asked = amount(request.memory).value_or(kUnknown);
  double advised =
      memory.changes() ? std::max(memory.recommended, std::fmin(kLeastMemory, limit)) : limit;
  if (forecast.open_kill && advised <= forecast.open_kill->bound) {
    advised =
        std::max(memory.safe, round_up(Target::kMemory, kPeakMargin * forecast.open_kill->bound));
  }
  sizes.memory_limit = known(limit) || is_established(forecast) ? advised : kUnknown;
  memory.requested = memory.recommended = asked;
  if (memory.method == Method::kNone) {
    return;
  }
  memory.risk = known(sizes.memory_limit) ? forecast.need.chance_above(advised) : 0;
  memory.request_risk = known(limit) ? memory.request_risk : 0;
  if (asked != limit && (forecast.like.enough() || forecast.law)) {
    const double usual =
        std::max(memory.typical, forecast.open_kill ? forecast.open_kill->bound : 0);
    const double wanted = round_up(Target::kMemory, kUsualMargin * usual);
    memory.recommended = std::fmin(unless_close(asked, wanted), sizes.memory_limit);
  } else if (asked == limit || asked > sizes.memory_limit) {
    memory.recommended = sizes.memory_limit;
  }
}

struct CpuUse {
  std::vector<double> means;
  /// The most that a stretch of any run is known to have wanted.
  double peak = 0;
  ptrdiff_t timelines = 0;
  /// The highest limit that a run's mean stayed at, unless a run with more room shows its need.
  double held_at = 0;
  /// The highest limit that a run touched.
  double touched = 0;
};

CpuUse cpu_use(const Runs& runs) {
  CpuUse use;
  double free_up_to = 0;
  for (const Run* run : runs) {
    if (!known(run->cpu_time) || !known(run->elapsed) || use.means.size() == kMostPods) {
      continue;
    }
    const double mean = run->cpu_time / std::max(run->elapsed, 1.0);
    const double limit = run->limit(Target::kCpus);
    const bool held = mean >= kThrottled * limit;
    // A run that was held back until its deadline is the very one to learn from.
    if (!run->succeeded() && (!held || run->state != State::kTimeout)) {
      continue;
    }
    use.means.push_back(mean);
    use.peak = std::max(use.peak, std::fmax(run->peak_cpus, mean));
    use.timelines += known(run->peak_cpus) ? 1 : 0;
    if (std::fmax(run->peak_cpus, mean) >= kThrottled * limit) {
      use.touched = std::max(use.touched, limit);
    }
    if (held) {
      use.held_at = std::max(use.held_at, limit);
    } else {
      free_up_to = std::max(free_up_to, known(limit) ? limit : double{INFINITY});
    }
  }
  use.held_at = free_up_to > use.held_at ? 0 : use.held_at;
  return use;
}

double cpu_limit_for(double asked, double limit, const CpuUse& use, bool has_gpus) {
  const double wanted = round_cpus(std::max(kPeakMargin * use.peak, kLeastCpuLimit));
  // One busy thread fills a limit of 1, and would gain nothing by more.
  if (use.held_at >= limit && limit != 1) {
    return round_cpus(2 * use.held_at);
  }
  if (median(use.means) > limit / kThrottled) {
    return wanted;
  }
  // A lower limit frees nothing unless the request goes down with it.
  if (asked != limit || has_gpus || use.timelines < kFewestPods || use.held_at > 0) {
    return limit;
  }
  // Whole CPUs may be cores of its own, under the kubelet's static policy.
  const double fitted = wanted > 0.5 && limit == std::floor(limit) ? std::ceil(wanted) : wanted;
  return std::min(unless_close(limit, std::max(fitted, use.touched)), limit);
}

void size_cpus(const Request& request, const Runs& runs, ContainerSizes& sizes) {
  Sizing& cpus = sizes.advice.of(Target::kCpus);
  const double asked = amount(request.container.cpu_request).value_or(kUnknown) / 1000;
  const double limit = amount(request.container.cpu_limit).value_or(kUnknown) / 1000;
  cpus.requested = cpus.recommended = asked;
  sizes.cpu_limit = limit;
  const CpuUse use = cpu_use(runs);
  if (std::ssize(use.means) < kFewestPods) {
    sizes.said.evidence.push_back(
        fmt::format("CPUs: {} measured; that is too little evidence, so keep the request",
                    count_of(std::ssize(use.means), "run")));
    return;
  }
  const auto [least, most] = std::ranges::minmax(use.means);
  sizes.cpu_limit = known(limit) ? cpu_limit_for(asked, limit, use, request.gpus > 0) : limit;
  const double usual = round_cpus(kUsualMargin * std::max(median(use.means), use.held_at));
  // A GPU's few busy CPUs are needed when they are needed, and a throttled mean is a lower bound.
  const double floor = request.gpus > 0 || use.held_at > 0 ? asked : kUnknown;
  cpus.recommended = asked == limit
                         ? sizes.cpu_limit
                         : std::fmin(std::fmax(unless_close(asked, usual), floor), sizes.cpu_limit);
  // On a full node it gets no more than its request, and its bursts queue.
  if (cpus.recommended < asked) {
    sizes.stretch += most * (1 / cpus.recommended - 1 / asked);
  }
  sizes.stretch = std::fmax(sizes.stretch, most / sizes.cpu_limit);
  sizes.said.evidence.push_back(fmt::format(
      "CPUs: {} used {:.2f} to {:.2f} on average{}", count_of(std::ssize(use.means), "run"), least,
      most, use.timelines > 0 ? fmt::format(", and up to {:.2f} in a stretch", use.peak) : ""));
  if (use.held_at > 0) {
    sizes.said.warnings.push_back(fmt::format(
        "runs used all that a CPU limit of {:g} allowed, so their use is only a lower bound",
        use.held_at));
  }
}

void measure_waits(const Runs& runs, ContainerSizes& sizes) {
  std::vector<double> waits;
  for (const Run* run : runs) {
    if (run->start >= run->ask.at && waits.size() < kMostPods) {
      waits.push_back(run->start - run->ask.at);
    }
  }
  if (!waits.empty()) {
    sizes.usual_wait = median(waits);
    sizes.longest_wait = std::ranges::max(waits);
  }
}

}  // namespace

bool is_established(const Forecast& forecast) {
  return forecast.method != Method::kNone && !forecast.open_kill &&
         std::ranges::count_if(forecast.like.samples, &Sample::finished_whole) >= kFewestPods;
}

ContainerSizes size_container(const Request& request, const Ask& ask, const Neighbours& neighbours,
                              double risk, const Model* model) {
  ContainerSizes sizes{.outlook = foresee(ask, neighbours, model)};
  sizes.outlook.cut.reset();
  sizes.advice = decide(sizes.outlook, risk, model);
  // A deadline is not the container's alone, and its GPUs stay as they are.
  Sizing& time = sizes.advice.of(Target::kTime);
  time.recommended = time.requested;
  time.risk = time.request_risk = kUnknown;
  sizes.advice.gpu_memory.recommended = sizes.advice.gpu_memory.risk = kUnknown;
  sizes.said = explain(request, sizes.outlook, sizes.advice, risk);
  size_memory(request, sizes);
  size_cpus(request, same_job_runs(ask, neighbours), sizes);
  measure_waits(same_job_runs(ask, neighbours), sizes);
  return sizes;
}

}  // namespace jobfit::predict
