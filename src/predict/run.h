#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include "job/job.h"
#include "job/kind.h"
#include "job/traits.h"
#include "predict/gpu_kind.h"

// Jobs in the form that prediction works on: plain numbers in base units, and NaN for unknown,
// which is also XGBoost's mark for a missing value.
namespace jobfit::predict {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
inline bool known(double value) {
  return !std::isnan(value);
}

/// What is predicted. Models hold the numbers: add at the end only.
/// GPU memory is that of one GPU. GPU use is the share of the time that those which work are busy.
enum class Target : uint8_t { kMemory, kTime, kCpus, kGpuMemory, kGpuUse };
constexpr std::array kAllTargets = {Target::kMemory, Target::kTime, Target::kCpus,
                                    Target::kGpuMemory, Target::kGpuUse};
/// Those that a job asks for by amount.
inline constexpr std::array kHostTargets = {Target::kMemory, Target::kTime, Target::kCpus};
constexpr bool is_of_gpu(Target target) {
  return target >= Target::kGpuMemory;
}
constexpr size_t kTargets = kAllTargets.size();
constexpr size_t index_of(Target target) {
  return static_cast<size_t>(target);
}
constexpr size_t index_of(Circle circle) {
  return static_cast<size_t>(circle);
}

/// The texts of a request that a model learns from. Models hold the numbers.
enum class Label : uint8_t {
  kUser,
  kAccount,
  kName,
  kStem,
  kPartition,
  kQos,
  kFeatures,
  kGpuModel
};
constexpr size_t kLabels = 8;

/// A job at the moment of its submission. Nothing here is an outcome.
struct Ask {
  CircleKeys keys{};
  /// A hash of each text, or 0 if it is empty.
  std::array<uint64_t, kLabels> labels{};
  double at = 0;
  double cpus = kUnknown;
  double nodes = kUnknown;
  double gpus = kUnknown;
  double memory = kUnknown;
  double time_limit = kUnknown;
  double input_size = kUnknown;
  /// Known from a script, but not from accounting.
  double tasks = kUnknown;
  GpuKind gpu;
  bool in_array = false;
  /// Null if nothing was read, and then the key is 0.
  std::shared_ptr<const Traits> traits;
  uint64_t program_key = 0;

  [[nodiscard]] uint64_t label(Label which) const { return labels[static_cast<size_t>(which)]; }
  [[nodiscard]] bool named() const { return label(Label::kName) != 0; }
  /// Unknown for a target of GPUs: a job asks for a type, whose size is the site's to know.
  [[nodiscard]] double request(Target target) const;
};

Ask ask_of(const Request& request, Time at, bool in_array);

/// A job and what became of it.
struct Run {
  Ask ask;
  std::string id;
  /// The limits that it ran under. They differ from `ask` where advice was applied.
  std::array<double, kTargets> granted{};
  double start = kUnknown;
  /// Unknown while it is active; 0 if it ended at an unknown time.
  double end = kUnknown;
  double elapsed = kUnknown;
  double peak = kUnknown;
  /// The fullest node's peak, for a job on several.
  double node_peak = kUnknown;
  double cpu_time = kUnknown;
  /// The CPUs in use in the busiest stretch of its timeline.
  double peak_cpus = kUnknown;
  /// The most that it held of one GPU, unless that was only reserved, and the size of that GPU.
  double gpu_peak = kUnknown;
  double gpu_size = kUnknown;
  /// See Target::kGpuUse.
  double gpu_busy = kUnknown;
  double gpus_used = kUnknown;
  State state = State::kUnknown;
  Source memory_source = Source::kUnknown;
  bool out_of_memory = false;
  bool cache_filled = false;
  /// Slurm rounded its CPUs up to whole cores.
  bool paired_threads = false;
  bool out_of_gpu_memory = false;
  bool gpu_reserved = false;
  /// `gpu_peak` is from accounting, not from a series.
  bool gpu_sampled = false;

  [[nodiscard]] bool succeeded() const {
    return state == State::kCompleted && !out_of_memory && !out_of_gpu_memory;
  }
  [[nodiscard]] double limit(Target target) const { return granted[index_of(target)]; }
  /// The limit on this resource is what ended it.
  [[nodiscard]] bool killed_for(Target target) const;
  [[nodiscard]] bool failed_otherwise() const {
    return is_failure(state) && !out_of_memory && state != State::kTimeout;
  }
  /// The peak, the run time, the mean number of CPUs in use, and so on.
  [[nodiscard]] double use(Target target) const;
  /// The use of a run that completed, less what page cache added beyond its limit.
  [[nodiscard]] double need(Target target) const;
};

Run run_of(const Job& job);
/// Nullopt for a job that has no place in time: its submission, or the end of its run, is unknown.
std::optional<Run> dated_run_of(const Job& job);

/// Only a run that completed shows what would have been enough.
inline bool can_score(const Run& run, Target target) {
  return run.succeeded() && run.use(target) > 0;
}

}  // namespace jobfit::predict
