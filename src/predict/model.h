#pragma once

#include <array>
#include <string>

#include "base/result.h"
#include "predict/calibration.h"
#include "predict/forest.h"

namespace jobfit::predict {

/// The targets whose lack kills a job.
constexpr std::array kLimits = {Target::kMemory, Target::kTime, Target::kGpuMemory};
/// The place of such a target among them.
constexpr size_t limit_index(Target target) {
  return target == Target::kGpuMemory ? 2 : index_of(target);
}

/// All that is learned of one cluster.
struct Model {
  LabelTable labels;
  /// For each target, the chance that a run which completes needs more than x. Empty where the
  /// history has too few measurements.
  std::array<Forest, kTargets> need;
  /// The chance of each failure: see LabelTable::Habits::failures. Empty where there were too few.
  std::array<Forest, kTargets> failure;
  /// Runs on this cluster seldom if ever complete beyond their request.
  std::array<bool, kTargets> enforced{};
  /// It moves on with each finished job, while the rest stays until the next training.
  std::array<Calibration, kLimits.size()> calibration;

  /// The stored form: "jobfit-model", the format's number, the parts above in order as base/pack.h
  /// writes them, and a Hash of all that. Format 1 lacks the targets of GPUs, and is still read.
  [[nodiscard]] std::string bytes() const;
  static Result<Model> from_bytes(std::string_view bytes);
};

}  // namespace jobfit::predict
