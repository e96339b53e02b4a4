#include "predict/law.h"

#include <algorithm>
#include <numeric>

namespace jobfit::predict {
namespace {

using Kind = Variable::Kind;

constexpr ptrdiff_t kLeastRuns = 3;
constexpr ptrdiff_t kMostFactors = 8;
/// A run that was killed is taken to need this much of what it had.
constexpr double kBeyondKill = 1.2;

// What is added to the spread of log need. The advice at a risk of 2% is three spreads up.
/// For each unit of log distance beyond the runs: of a factor, and of a figure that never varied.
constexpr double kBeyondRange = 0.15;
constexpr double kNeverVaried = 0.35;
/// For an option, a user or an edit of the code that no run had.
constexpr double kUnlikeAll = 0.1;
/// For a figure that no run set, and whose default is not known.
constexpr double kNewFigure = 0.6;
/// Over the number of runs.
constexpr double kFewRuns = 0.25;

/// Student's t with four degrees of freedom: programs do surprise.
double upper_tail(double t) {
  const double x = t / std::sqrt(4 + t * t);
  return std::max(0.5 - x * (3 - x * x) / 4, 0.0);
}

/// How far the value lies above all the runs', or below.
double excess(const Variable& variable, double value) {
  const auto [least, most] = std::ranges::minmax(variable.values);
  return known(value) ? value - std::clamp(value, least, most) : 0;
}

Observations observations_of(Target target, std::span<const Sample> runs,
                             std::span<const Variable> variables) {
  Observations seen{.resolution = target == Target::kTime ? 1.0 : 64 * kKiB,
                    .usual_noise = target == Target::kTime ? 0.05 : 0.015};
  if (target == Target::kGpuUse) {
    seen = {.resolution = 0.01, .usual_noise = 0.05};
  }
  for (const Sample& run : runs) {
    seen.uses.push_back(run.value);
  }
  for (const Variable& variable : variables) {
    seen.factors.push_back(factor_of(target, variable));
  }
  return seen;
}

}  // namespace

double Expected::chance_above(double value) const {
  const double level = std::log(value);
  double chance = 0;
  for (const auto& [weight, centre, spread] : guesses) {
    chance += weight * upper_tail((level - centre) / spread);
  }
  return chance;
}

double Expected::quantile(double probability) const {
  double low = -10;
  double high = std::log(amount(kMaxBytes));
  for (int step = 0; step < 24; ++step) {
    const double middle = std::midpoint(low, high);
    (chance_above(std::exp(middle)) > 1 - probability ? low : high) = middle;
  }
  return std::exp(high);
}

Law::Law(Target target, const Ask& ask, std::vector<Sample> runs)
    : target_(target),
      ask_(ask),
      runs_(std::move(runs)),
      variables_(variables_of(ask, runs_)),
      fitted_(std::min(std::ranges::count_if(variables_, &Variable::varies), kMostFactors)),
      regression_(observations_of(target, runs_, std::span(variables_).first(fitted_))) {}

std::optional<Law> Law::fit(Target target, const Ask& ask, const Neighbours& neighbours) {
  if (!ask.traits) {
    return std::nullopt;
  }
  std::vector<Sample> runs;
  std::vector<Sample> killed;
  for (const Sample& sample : telling_runs(target, ask, neighbours)) {
    (sample.kind == Sample::Kind::kKilled ? killed : runs).push_back(sample);
  }
  if (std::ssize(runs) < kLeastRuns) {
    return std::nullopt;
  }
  Law law(target, ask, runs);
  // A kill is a lower bound, which teaches something only where the fit had expected less.
  for (Sample sample : killed) {
    if (law.expect(traits_of(*sample.run, ask)).chance_above(sample.value) < 0.5) {
      sample.value *= kBeyondKill;
      runs.push_back(sample);
    }
  }
  return runs.size() == law.runs_.size() ? law : Law(target, ask, runs);
}

Expected Law::expect(const Traits& traits) const {
  std::vector<double> point;
  double shift = 0;
  double variance = std::pow(kFewRuns / amount(std::ssize(runs_)), 2);

  const auto input = std::ranges::find_if(variables_, &Variable::is_input);
  const double more_input =
      input == variables_.end() ? 0 : std::max(excess(*input, input->of(ask_, traits)), 0.0);
  for (size_t place = 0; place < variables_.size(); ++place) {
    const Variable& variable = variables_[place];
    const double value = variable.of(ask_, traits);
    double beyond = variable.kind == Kind::kOrder ? 0 : excess(variable, value);
    if (variable.kind == Kind::kCpus) {
      // More CPUs may hold more memory. The time on fewer is in the runs' samples already.
      beyond = target_ == Target::kMemory ? std::max(beyond, 0.0) / 2 : 0;
    }
    if (place < fitted_) {
      point.push_back(known(value) ? value
                                   : std::reduce(variable.values.begin(), variable.values.end()) /
                                         amount(std::ssize(runs_)));
      // Less input is not expected to need more.
      const bool harmless = variable.is_input() && beyond < 0;
      variance += std::pow(kBeyondRange * (harmless ? beyond / 3 : beyond), 2);
    } else if (variable.is_input() && target_ != Target::kGpuUse) {
      // With nothing to go by, time follows the input, and memory may or may not.
      shift += std::max(beyond, 0.0) * (target_ == Target::kTime ? 1 : 0.5);
      variance += std::pow(std::max(beyond, 0.0) * (target_ == Target::kTime ? 0.15 : 0.2), 2);
    } else if (variable.is_turns()) {
      // A loop over more files has made the input larger too.
      const double more = target_ == Target::kTime ? std::max(beyond - more_input, 0.0) : 0;
      shift += more;
      variance += std::pow(0.05 * more, 2);
    } else if (variable.kind == Kind::kIsSet && beyond > 0) {
      variance += kNewFigure * kNewFigure;
    } else if (variable.kind == Kind::kFigure || variable.kind == Kind::kCpus) {
      variance += std::pow(kNeverVaried * beyond, 2);
    } else {
      variance += std::pow(kUnlikeAll * beyond, 2);
    }
  }
  Expected expected{regression_.at(point)};
  for (Guess& guess : expected.guesses) {
    guess.centre += shift;
    guess.spread = std::sqrt(guess.spread * guess.spread + variance);
  }
  return expected;
}

std::vector<Novelty> Law::novelties(const Traits& traits) const {
  std::vector<Novelty> found;
  for (const Variable& variable : variables_) {
    const double beyond = excess(variable, variable.of(ask_, traits));
    if (variable.kind == Kind::kFigure && std::abs(beyond) > 0.1) {
      found.push_back({variable.name, std::exp(beyond)});
    } else if (variable.kind == Kind::kIsSet && beyond > 0) {
      found.push_back({variable.name, 1});
    }
  }
  std::ranges::stable_sort(found, std::greater(),
                           [](const Novelty& each) { return std::abs(std::log(each.ratio)); });
  return found;
}

std::vector<std::string> Law::drivers() const {
  std::vector<std::string> names;
  for (size_t place = 0; place < fitted_; ++place) {
    const auto& [kind, name, shift, values] = variables_[place];
    const bool own = ask_.traits->figures.contains(name) || ask_.traits->marks.contains(name);
    if (regression_.matters(place) && (own || kind == Kind::kCpus)) {
      const std::string shown = own ? name : "CPUs";
      if (std::ranges::count(names, shown) == 0) {
        names.push_back(shown);
      }
    }
  }
  return names;
}

}  // namespace jobfit::predict
