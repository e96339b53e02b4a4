#include "predict/samples.h"

#include <algorithm>
#include <span>

namespace jobfit::predict {
namespace {

/// Slurm's default time between samples of memory use.
constexpr double kSampleInterval = 30;
/// A peak below this, in a run too short for a second sample, is the shell starting up.
constexpr double kStartUpBytes = 10 * kMiB;
/// Kernel memory and shared pages that a limit counts and a sampled RSS does not.
constexpr double kUnseenBytes = 32 * kMiB;
/// Series leave out all page cache, and a job needs some: its own code is there.
constexpr double kCacheShare = 0.05;
/// What is added to a peak of GPU memory from a series, and to one from accounting.
constexpr double kGpuSeriesMargin = 0.05;
constexpr double kGpuSampledMargin = 0.2;

/// Work that was shared among more GPUs than the job now asks for falls on fewer.
double gpu_factor(const Run& run, const Ask& ask) {
  const double worked = known(run.gpus_used) ? run.gpus_used : run.ask.gpus;
  return ask.gpus > 0 && worked > ask.gpus ? worked / ask.gpus : 1;
}

/// How many times as long the run's kernels may take on the GPUs that the job asks for.
double kernel_factor(const Run& run, const Ask& ask) {
  return gpu_factor(run, ask) * kernel_slowdown(run.ask.gpu, ask.gpu);
}

std::optional<Sample> gpu_memory_sample(const Run& run, const Ask& ask, bool whole) {
  const double had = run.limit(Target::kGpuMemory);
  Sample sample{&run, run.gpu_peak, whole ? Sample::Kind::kMeasured : Sample::Kind::kAtLeast};
  if (run.out_of_gpu_memory) {
    sample = {&run, std::fmax(run.gpu_peak, run.gpu_size), Sample::Kind::kKilled};
  } else if (run.gpu_peak >= had || (whole && !known(run.gpu_peak))) {
    // A caching allocator fills the card that it has.
    sample = {&run, had, whole ? Sample::Kind::kAtMost : sample.kind};
  }
  sample.value *= gpu_factor(run, ask);
  return known(sample.value) ? std::optional(sample) : std::nullopt;
}

std::optional<Sample> gpu_use_sample(const Run& run, const Ask& ask, bool whole) {
  if (!whole || !known(run.gpu_busy)) {
    return std::nullopt;
  }
  const double kernels = kernel_factor(run, ask);
  const double busy = run.gpu_busy * kernels / run_slowdown(run.gpu_busy, kernels);
  return Sample{&run, std::clamp(busy, 0.01, 1.0), Sample::Kind::kMeasured};
}

/// Memory is limited on each node, so more nodes need more in all, and fewer no less.
double node_factor(const Run& run, const Ask& ask) {
  return ask.nodes > run.ask.nodes ? ask.nodes / run.ask.nodes : 1;
}

std::optional<Sample> memory_sample(const Run& run, const Ask& ask, bool whole) {
  const double factor = node_factor(run, ask);
  double value = run.use(Target::kMemory);
  if (run.out_of_memory) {
    value = std::fmax(value, run.limit(Target::kMemory));
    return known(value) ? std::optional(Sample{&run, value * factor, Sample::Kind::kKilled})
                        : std::nullopt;
  }
  const bool sampled = run.memory_source <= Source::kAccounting;
  const bool one_task_only = run.memory_source == Source::kLargestTask && ask.tasks != 1;
  if (!known(value) || one_task_only ||
      (sampled && value < kStartUpBytes && run.elapsed < kSampleInterval)) {
    return std::nullopt;
  }
  auto kind = whole ? Sample::Kind::kMeasured : Sample::Kind::kAtLeast;
  if (sampled && (run.cache_filled || value >= run.limit(Target::kMemory))) {
    value = run.limit(Target::kMemory);
    kind = whole ? Sample::Kind::kAtMost : kind;
  }
  return Sample{&run, value * factor, kind};
}

std::optional<Sample> time_sample(const Run& run, const Ask& ask, bool whole) {
  const bool killed = run.state == State::kTimeout;
  double value = killed && known(run.limit(Target::kTime)) ? run.limit(Target::kTime) : run.elapsed;
  if (!known(value)) {
    return std::nullopt;
  }
  if (ask.cpus < run.limit(Target::kCpus) && known(run.cpu_time)) {
    value = std::max(value, run.cpu_time / ask.cpus);
  }
  // A run that is meant to last until its limit does so on any GPU.
  if (known(run.gpu_busy) && !(killed && whole)) {
    value *= run_slowdown(run.gpu_busy, kernel_factor(run, ask));
  }
  using enum Sample::Kind;
  return Sample{&run, std::max(value, 1.0),
                killed ? (whole ? kAtMost : kKilled) : (whole ? kMeasured : kAtLeast)};
}

std::optional<Sample> sample_of(const Run& run, Target target, const Ask& ask, bool to_limit) {
  const bool whole = run.succeeded() || (to_limit && run.state == State::kTimeout);
  if (target == Target::kMemory) {
    return memory_sample(run, ask, whole);
  }
  if (target == Target::kTime) {
    return time_sample(run, ask, whole);
  }
  if (is_of_gpu(target)) {
    return (target == Target::kGpuMemory ? gpu_memory_sample : gpu_use_sample)(run, ask, whole);
  }
  const double cpus = run.use(Target::kCpus);
  return whole && known(cpus)
             ? std::optional(Sample{&run, std::max(cpus, 0.01), Sample::Kind::kMeasured})
             : std::nullopt;
}

}  // namespace

std::vector<Sample> samples_of(const Runs& runs, Target target, const Ask& ask, bool to_limit) {
  std::vector<Sample> samples;
  samples.reserve(runs.size());
  for (const Run* run : runs) {
    if (const auto sample = sample_of(*run, target, ask, to_limit)) {
      samples.push_back(*sample);
    }
  }
  // That a run fitted its card says nothing of its need, and serves only to weigh against kills.
  if (target == Target::kGpuMemory &&
      std::ranges::count(samples, Sample::Kind::kKilled, &Sample::kind) == 0) {
    std::erase_if(samples, [](const Sample& sample) { return !known(sample.run->gpu_peak); });
  }
  return samples;
}

double with_unseen_gpu_memory(double grant, std::span<const Sample> samples) {
  double margin = 0;
  double measured = 0;
  for (const Sample& sample : samples) {
    if (sample.kind == Sample::Kind::kMeasured) {
      const double brevity =
          kSampleInterval / (kSampleInterval + std::fmax(sample.run->elapsed, 0));
      margin += sample.run->gpu_sampled ? kGpuSampledMargin + 0.5 * brevity : kGpuSeriesMargin;
      ++measured;
    }
  }
  return measured > 0 ? grant * (1 + margin / measured) : grant;
}

double with_unseen_memory(double grant, std::span<const Sample> samples) {
  double margin = 0;
  double sampled = 0;
  for (const Sample& sample : samples) {
    const Source source = sample.run->memory_source;
    if (sample.kind == Sample::Kind::kMeasured && source != Source::kTrace) {
      margin += source == Source::kAgent
                    ? kCacheShare
                    : 0.5 * kSampleInterval / (kSampleInterval + std::fmax(sample.run->elapsed, 0));
      ++sampled;
    }
  }
  return sampled > 0 ? grant * (1 + margin / sampled) + kUnseenBytes : grant;
}

const Runs& same_job_runs(const Ask& ask, const Neighbours& neighbours) {
  return neighbours.finished_in(ask.named() ? Circle::kKind : Circle::kShape);
}

bool runs_to_limit(const Ask& ask, const Neighbours& neighbours) {
  constexpr size_t kLookBack = 20;
  constexpr int kRepeats = 3;
  const Runs& runs = same_job_runs(ask, neighbours);
  const auto latest = std::span(runs).first(std::min(runs.size(), kLookBack));
  const auto timeouts = std::ranges::count(latest, State::kTimeout, &Run::state);
  if (timeouts == 0 || timeouts < 3 * std::ranges::count_if(latest, &Run::succeeded)) {
    return false;
  }
  // A batch that all times out is one mistake, not a habit: only a run that began after another
  // had timed out is a repeat.
  int repeats = 0;
  const Run* later = *std::ranges::find(latest, State::kTimeout, &Run::state);
  for (const Run* run : runs) {
    const bool together = run == later || later->start < run->end ||
                          (run->ask.in_array && later->ask.at == run->ask.at);
    if (run->state == State::kTimeout && run->limit(Target::kTime) == later->limit(Target::kTime) &&
        !together) {
      later = run;
      ++repeats;
    }
  }
  return repeats >= kRepeats;
}

std::optional<OpenKill> open_kill(Target target, const Ask& ask, const Neighbours& neighbours) {
  // Numbered names are inputs to one job, and the success of one does not mend another's kill.
  Runs runs = same_job_runs(ask, neighbours);
  const auto other_name = [&](const Run* run) {
    return run->ask.label(Label::kName) != ask.label(Label::kName);
  };
  if (!std::ranges::all_of(runs, other_name)) {
    std::erase_if(runs, other_name);
  } else {
    std::erase_if(runs,
                  [&](const Run* run) { return run->ask.request(target) > ask.request(target); });
  }
  double last_success = -1;
  for (const Run* run : runs) {
    last_success = run->succeeded() ? std::max(last_success, run->ask.at) : last_success;
  }
  std::optional<OpenKill> open;
  double first_kill = 0;
  double kills = 0;
  for (const Run* run : runs) {
    const auto sample = run->killed_for(target) && run->ask.at >= last_success
                            ? sample_of(*run, target, ask, false)
                            : std::nullopt;
    if (sample) {
      first_kill = open ? std::min(first_kill, run->ask.at) : run->ask.at;
      open = !open || sample->value > open->bound ? OpenKill{run, sample->value, 0} : open;
      ++kills;
    }
  }
  if (open) {
    const auto passed = std::ranges::count_if(
        runs, [&](const Run* run) { return run->succeeded() && run->ask.at >= first_kill; });
    open->share = kills / (kills + amount(passed));
  }
  return open;
}

}  // namespace jobfit::predict
