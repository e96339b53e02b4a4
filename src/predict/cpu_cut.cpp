#include "predict/cpu_cut.h"

#include <algorithm>

#include "predict/samples.h"

namespace jobfit::predict {

std::optional<CpuCut> cpu_cut(const Ask& ask, const Neighbours& neighbours) {
  constexpr size_t kFewestRuns = 3;
  constexpr size_t kMostRuns = 30;
  constexpr double kSerial = 1.05;
  const bool paired =
      std::ranges::any_of(neighbours.finished_in(Circle::kUser), &Run::paired_threads);
  CpuCut cut{.cpus = paired ? 2.0 : 1.0};
  // A GPU's few busy CPUs, and ranks that wait for each other, are needed when they are needed.
  if (!(ask.cpus > cut.cpus) || ask.gpus > 0 || ask.nodes > 1) {
    return std::nullopt;
  }
  std::vector<double> means;
  for (const Run* run : same_job_runs(ask, neighbours)) {
    // Elapsed time is in whole seconds, so a short run's mean is only known to be at least this.
    const double mean = run->cpu_time / (run->elapsed + 1);
    if (mean > kSerial) {
      return std::nullopt;
    }
    // A run that had one CPU could not show that it would use more.
    if (run->succeeded() && known(mean) && run->elapsed > 0 &&
        run->limit(Target::kCpus) > cut.cpus) {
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
  // Runs that all sit at one busy CPU are a serial program. Below that, the work might have come
  // in bursts on all the CPUs, and would then queue on one.
  cut.stretch = least >= 0.9 ? 1.1 : 1 + most * (1 / cut.cpus - 1 / ask.cpus);
  return cut;
}

}  // namespace jobfit::predict
