#pragma once

#include <string>

#include "predict/regression.h"
#include "predict/samples.h"

// From the traits of a program's past runs to the factors of a regression.
namespace jobfit::predict {

/// Something in which a job or a past run may differ from the others.
struct Variable {
  enum class Kind : uint8_t {
    kFigure,
    /// Whether that figure is set at all.
    kIsSet,
    kMark,
    /// Whether a run shares this with the job.
    kCode,
    kUser,
    kName,
    kPartition,
    kGpuModel,
    kCpus,
    /// Its place in time, for a need that drifts.
    kOrder,
  };

  Kind kind;
  std::string name;
  /// Added to a figure, so that all have a logarithm.
  double shift = 0;
  /// For each run.
  std::vector<double> values;

  /// Its value for a job, if that is `ask` with these traits. NaN if it has none.
  [[nodiscard]] double of(const Ask& ask, const Traits& traits) const;
  [[nodiscard]] bool is_input() const { return kind == Kind::kFigure && name == Traits::kInput; }
  /// How often a loop runs a program. It is 1 where it is not set.
  [[nodiscard]] bool is_turns() const { return name.ends_with(" runs"); }
  /// Enough to learn its effect from.
  [[nodiscard]] bool varies() const;
};

/// The runs that can speak for a job that has traits, the nearest to it first: those of the same
/// programs, whose figures are known where the job's are.
std::vector<Sample> telling_runs(Target target, const Ask& ask, const Neighbours& neighbours);

/// The traits of such a run.
Traits traits_of(const Run& run, const Ask& ask);

/// Those that vary come first, and of those the likeliest to matter.
std::vector<Variable> variables_of(const Ask& ask, std::span<const Sample> runs);

Factor factor_of(Target target, const Variable& variable);

}  // namespace jobfit::predict
