#include "predict/cpu_cut.h"

#include <algorithm>

#include "predict/samples.h"

namespace jobfit::predict {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostRuns = 30;
/// Use may be this much over a whole number of CPUs and still fit it.
constexpr double kLeeway = 0.05;
constexpr double kSerial = 1 + kLeeway;
constexpr double kLeastStretch = 1.1;

/// Elapsed time is in whole seconds, so a short run's mean is only known to be at least this.
double least_busiest(const Run& run) {
  return std::fmax(run.peak_cpus, run.cpu_time / (run.elapsed + 1));
}

/// Work with this mean might have come in bursts on all the CPUs, and would queue on fewer.
double stretch_of_bursts(double mean, double cpus, const Ask& ask) {
  return 1 + mean * (1 / cpus - 1 / ask.cpus);
}

/// A run that had no more CPUs than the cut could not show that it would use more.
bool shows_idle_cpus(const Run& run, const CpuCut& cut) {
  return run.succeeded() && run.elapsed > 0 && run.limit(Target::kCpus) > cut.cpus;
}

std::optional<CpuCut> cut_by_timelines(const Ask& ask, const Runs& all, double core) {
  const auto runs = std::span(all).first(std::min(all.size(), kMostRuns));
  CpuCut cut{.by_timelines = true};
  double mean = 0;
  for (const Run* run : runs) {
    cut.most_used = std::fmax(cut.most_used, least_busiest(*run));
    mean = std::fmax(mean, run->use(Target::kCpus));
  }
  cut.cpus = core * std::max(std::ceil((cut.most_used - kLeeway) / core), 1.0);
  for (const Run* run : runs) {
    if (run->succeeded() && !known(run->peak_cpus)) {
      break;
    }
    cut.runs += shows_idle_cpus(*run, cut) ? 1 : 0;
  }
  if (cut.runs < static_cast<int64_t>(kFewestRuns) || cut.cpus >= ask.cpus || ask.tasks > 1) {
    return std::nullopt;
  }
  // Bursts shorter than a sample do not show. As below, one steadily busy CPU is a serial program.
  const bool serial = cut.most_used <= kSerial && mean >= 0.9;
  cut.stretch = std::max(kLeastStretch, serial ? 0 : stretch_of_bursts(mean, cut.cpus, ask));
  return cut;
}

std::optional<CpuCut> cut_by_means(const Ask& ask, const Runs& runs, double core) {
  CpuCut cut{.cpus = core};
  std::vector<double> means;
  for (const Run* run : runs) {
    if (least_busiest(*run) > kSerial) {
      return std::nullopt;
    }
    if (shows_idle_cpus(*run, cut) && known(run->cpu_time)) {
      means.push_back(std::min(run->use(Target::kCpus), kSerial));
    }
    if (means.size() == kMostRuns) {
      break;
    }
  }
  if (means.size() < kFewestRuns) {
    return std::nullopt;
  }
  const auto [least, most] = std::ranges::minmax(means);
  cut.runs = std::ssize(means);
  cut.most_used = most;
  // Runs that all sit at one busy CPU are a serial program.
  cut.stretch = least >= 0.9 ? kLeastStretch : stretch_of_bursts(most, cut.cpus, ask);
  return cut;
}

}  // namespace

std::optional<CpuCut> cpu_cut(const Ask& ask, const Neighbours& neighbours) {
  const bool paired =
      std::ranges::any_of(neighbours.finished_in(Circle::kUser), &Run::paired_threads);
  const double core = paired ? 2 : 1;
  // A GPU's few busy CPUs, and ranks that wait for each other, are needed when they are needed.
  if (!(ask.cpus > core) || ask.gpus > 0 || ask.nodes > 1) {
    return std::nullopt;
  }
  const Runs& runs = same_job_runs(ask, neighbours);
  const auto proven = cut_by_timelines(ask, runs, core);
  return proven ? proven : cut_by_means(ask, runs, core);
}

}  // namespace jobfit::predict
