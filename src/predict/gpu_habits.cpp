#include "predict/gpu_habits.h"

#include <algorithm>

#include "predict/samples.h"

namespace jobfit::predict {
namespace {

using Evidence = GpuHabits::Evidence;
using Latest = std::span<const Run* const>;

constexpr int64_t kFewestGpuRuns = 3;
constexpr size_t kMostGpuRuns = 30;
constexpr double kSaturated = 0.9;
constexpr double kUnderUsed = 0.6;
/// More CPUs help only as far as the program uses them, so they are added in steps.
constexpr double kLargestStep = 2;
/// A thread that launches kernels must never wait for a CPU.
constexpr double kSpareCpus = 1;

/// How many of `whole` pass the test before the first that does not.
template <class Test>
int64_t streak(const Runs& whole, Test test) {
  return std::ranges::find_if_not(whole, test) - whole.begin();
}

std::optional<Evidence> idle_gpus(const Ask& ask, Latest latest, const Runs& whole) {
  double most = 0;
  for (const Run* run : latest) {
    most = std::fmax(most, run->gpus_used);
  }
  const int64_t runs =
      streak(whole, [&](const Run* run) { return known(run->gpus_used) && run->ask.gpus > most; });
  return runs >= kFewestGpuRuns && most < ask.gpus ? std::optional(Evidence{most, runs})
                                                   : std::nullopt;
}

std::optional<Evidence> starved(const Ask& ask, const Runs& whole) {
  const int64_t runs = streak(whole, [&](const Run* run) {
    const double had = run->limit(Target::kCpus);
    return had >= ask.cpus && run->use(Target::kCpus) >= kSaturated * had && run->gpu_busy > 0 &&
           run->gpu_busy < kUnderUsed && run->gpus_used != 0;
  });
  if (runs < kFewestGpuRuns) {
    return std::nullopt;
  }
  double busy = 0;
  for (const Run* run : std::span(whole).first(runs)) {
    busy += run->gpu_busy / amount(runs);
  }
  return Evidence{std::ceil(ask.cpus * std::min(kSaturated / busy, kLargestStep)), runs, busy};
}

std::optional<Evidence> idle_cpus(const Ask& ask, Latest latest, const Runs& whole) {
  double most = 0;
  for (const Run* run : latest) {
    most = std::fmax(most, std::fmax(run->peak_cpus, run->use(Target::kCpus)));
  }
  const double core = std::ranges::any_of(latest, &Run::paired_threads) ? 2 : 1;
  const double enough = core * std::ceil((std::max(most, 1.0) + kSpareCpus) / core);
  const int64_t runs = streak(whole, [&](const Run* run) {
    return known(run->peak_cpus) && known(run->gpu_busy) && run->limit(Target::kCpus) > enough;
  });
  return runs >= kFewestGpuRuns && enough < ask.cpus ? std::optional(Evidence{enough, runs, most})
                                                     : std::nullopt;
}

}  // namespace

GpuHabits gpu_habits(const Ask& ask, const Neighbours& neighbours, bool to_limit) {
  const Runs& all = same_job_runs(ask, neighbours);
  const Latest latest = std::span(all).first(std::min(all.size(), kMostGpuRuns));
  Runs whole;
  std::ranges::copy_if(latest, std::back_inserter(whole), [&](const Run* run) {
    return run->succeeded() || (to_limit && run->state == State::kTimeout);
  });
  return {.idle_gpus = idle_gpus(ask, latest, whole),
          .starved = starved(ask, whole),
          .idle_cpus = idle_cpus(ask, latest, whole),
          .reserving_runs = std::ranges::count_if(latest, &Run::gpu_reserved)};
}

}  // namespace jobfit::predict
