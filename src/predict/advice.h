#pragma once

#include "predict/calibration.h"
#include "predict/outlook.h"
#include "predict/risk.h"

namespace jobfit::predict {

/// One resource's advice, in base units. NaN is unknown.
struct Sizing {
  Method method = Method::kNone;
  double requested = kUnknown;
  /// The request itself where the advice is to keep it.
  double recommended = kUnknown;
  /// The 5th, 50th and 95th percentiles of use.
  double low = kUnknown;
  double typical = kUnknown;
  double high = kUnknown;
  /// The chance of a kill at `recommended`, and at `requested`.
  double risk = kUnknown;
  double request_risk = kUnknown;
  /// The least value whose risk is within what was asked for.
  double safe = kUnknown;

  [[nodiscard]] bool changes() const { return known(recommended) && recommended != requested; }
};

struct Advice {
  std::array<Sizing, kHostTargets.size()> sizings;
  /// decide() knows no types of GPU: it leaves the request unknown, and recommends what is safe.
  Sizing gpu_memory;
  Sizing gpu_use;

  [[nodiscard]] const Sizing& of(Target target) const { return pick(*this, target); }
  Sizing& of(Target target) { return pick(*this, target); }

 private:
  template <class Self>
  static auto pick(Self& self, Target target) -> decltype((self.gpu_use)) {
    return !is_of_gpu(target)             ? self.sizings[index_of(target)]
           : target == Target::kGpuMemory ? self.gpu_memory
                                          : self.gpu_use;
  }
};

/// Turns what is expected into what to ask for. Drops `outlook.cut` if it is not safe.
Advice decide(Outlook& outlook, double risk, const Model* model);

/// The chance that memory, time or GPU memory kills an element of an array, over all its elements.
double mean_element_risk(const Outlook& outlook, const Advice& advice);

/// For each of kLimits, what a run shows of the model's advice for it, if anything.
using Lessons = std::array<std::optional<Lesson>, 3>;
/// `outlook` is that at the run's submission.
Lessons lessons_from(const Run& run, const Outlook& outlook, const Model& model);
void learn(const Lessons& lessons, Model& model);

}  // namespace jobfit::predict
