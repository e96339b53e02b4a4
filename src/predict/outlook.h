#pragma once

#include <optional>

#include "predict/cpu_cut.h"
#include "predict/gpu_habits.h"
#include "predict/law.h"
#include "predict/rule.h"

namespace jobfit::predict {

struct Model;

enum class Method : uint8_t {
  /// Too little is known, so the request stands.
  kNone,
  kRule,
  kModel,
  /// The law of its programs.
  kProgram,
};

inline std::string_view name_of(Method method) {
  return std::array{"none", "rule", "model", "program"}[static_cast<size_t>(method)];
}

/// What is expected of one resource of a job, whatever risk its owner will take.
struct Forecast {
  Method method = Method::kNone;
  LikeJobs like;
  std::optional<OpenKill> open_kill;
  double request = kUnknown;
  /// The distribution of need, killed runs allowed for. Empty with kNone.
  Curve need;
  /// With kModel, the distribution among runs that complete, on the same values.
  Curve completed;
  /// Its chances before calibration.
  std::vector<float> uncorrected;
  /// With kProgram: the law, the traits that `need` is for, and what is expected of each element
  /// of an array, in their order.
  std::optional<Law> law;
  Traits sized_for;
  std::vector<Expected> elements;
  /// Where it is known more closely than the curve's values show it.
  double median = kUnknown;
  /// What a unit of the resource costs: for memory the expected run time, else 1.
  double weight = 1;
  /// How many times as much a kill of this job counts. The jobs of a burst are advised before any
  /// of them ends, and die together.
  double caution = 1;

  [[nodiscard]] double request_risk() const;
  /// For a need that is `factor` times as large. There must be a forecast.
  [[nodiscard]] Forecast stretched(double factor) const;
};

/// All that is expected of a job.
struct Outlook {
  std::array<Forecast, kTargets> forecasts;
  /// See runs_to_limit().
  bool to_limit = false;
  std::optional<CpuCut> cut;
  GpuHabits gpu;
  /// How many jobs of its shape are active.
  double burst = 0;
  /// The chances that the request as written ends in each way. `timeout` includes those that are
  /// meant to happen.
  double oom = kUnknown;
  double timeout = kUnknown;
  double other_failure = kUnknown;

  [[nodiscard]] const Forecast& of(Target target) const { return forecasts[index_of(target)]; }
};

/// It points into `neighbours`' runs. With no model, the history rule is used.
/// An array is sized for the largest of its `elements`.
Outlook foresee(const Ask& ask, const Neighbours& all, const Model* model,
                std::span<const Element> elements = {});

}  // namespace jobfit::predict
