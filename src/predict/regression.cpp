#include "predict/regression.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

namespace jobfit::predict {
namespace {

enum Place : uint8_t { kBase, kNoise, kJointBend, kFirstFactor };

/// Shares of the least use that no factor changes: start-up time, or an interpreter's memory.
constexpr auto kBases = std::to_array({0.0, 0.2, 0.4, 0.55, 0.68, 0.78, 0.85, 0.91, 0.96});
constexpr auto kNoises = std::to_array({0.003, 0.008, 0.02, 0.04, 0.08, 0.16, 0.35, 0.8});
/// How far the factors together depart from a product of their separate effects.
constexpr auto kJointBends = std::to_array({0.0, 0.08, 0.3});

struct Form {
  /// Of the factor's chance to matter.
  double share;
  double power_doubt;
  double bend;
};
enum FormName : uint8_t { kNoEffect, kProportional, kAnyPower };
constexpr auto kForms = std::to_array<Form>(
    {{0, 0, 0}, {0.3, 0.04, 0}, {0.35, 0.7, 0}, {0.2, 0.7, 0.15}, {0.15, 1.0, 0.6}});

constexpr size_t kMostKept = 16;
constexpr int kMostSweeps = 4;

double square(double value) {
  return value * value;
}

double dot(const double* a, const double* b, size_t count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

size_t row_start(size_t row) {
  return row * (row + 1) / 2;
}

void solve(const std::vector<double>& lower, std::vector<double>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const double* row = &lower[row_start(i)];
    values[i] = (values[i] - dot(row, values.data(), i)) / row[i];
  }
}

}  // namespace

Regression::Regression(Observations observations)
    : seen_(std::move(observations)), points_(seen_.uses.size()) {
  for (const Factor& factor : seen_.factors) {
    const auto [least, most] = std::ranges::minmax(factor.values);
    ranges_.push_back(most - least);
    centres_.push_back(std::reduce(factor.values.begin(), factor.values.end()) /
                       static_cast<double>(points_.size()));
    for (size_t run = 0; run < points_.size(); ++run) {
      points_[run].push_back(factor.values[run] - centres_.back());
    }
  }
  for (size_t i = 0; i < points_.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) {
      add_likeness(points_[i], points_[j], likeness_);
    }
  }
  search();
}

// Matern 3/2, which allows the knees that buffers and caches make.
void Regression::add_likeness(std::span<const double> a, std::span<const double> b,
                              std::vector<double>& into) const {
  for (size_t factor = 0; factor < ranges_.size(); ++factor) {
    const double distance = 2.5 * std::abs(a[factor] - b[factor]) / ranges_[factor];
    into.push_back((1 + distance) * std::exp(-distance));
  }
}

double Regression::base_of(const Choices& choices) const {
  return kBases[choices[kBase]] * std::ranges::min(seen_.uses);
}

double Regression::trend(const Choices& choices, std::span<const double> point) const {
  double sum = 0;
  for (size_t factor = 0; factor < point.size(); ++factor) {
    const uint8_t form = choices[kFirstFactor + factor];
    const double power = form == kProportional ? 1 : seen_.factors[factor].likely_power;
    sum += form == kNoEffect ? 0 : power * point[factor];
  }
  return sum;
}

double Regression::covariance(const Choices& choices, std::span<const double> a,
                              std::span<const double> b, const double* likeness) const {
  double sum = 1;
  double joint = square(kJointBends[choices[kJointBend]]);
  for (size_t factor = 0; factor < a.size(); ++factor) {
    if (const uint8_t place = choices[kFirstFactor + factor]; place != kNoEffect) {
      const Form& form = kForms[place];
      sum += square(form.power_doubt * seen_.factors[factor].doubt) * a[factor] * b[factor] +
             square(form.bend) * likeness[factor];
      joint *= likeness[factor];
    }
  }
  return sum + joint;
}

double Regression::prior(const Choices& choices) const {
  double score = (choices[kBase] == 0 ? 1 : 0) - choices[kJointBend] -
                 square(std::log(kNoises[choices[kNoise]] / seen_.usual_noise) / 1.3) / 2;
  for (size_t place = 0; const Factor& factor : seen_.factors) {
    const uint8_t form = choices[kFirstFactor + place++];
    score += std::log(form == kNoEffect ? 1 - factor.chance : factor.chance * kForms[form].share);
  }
  return score;
}

Regression::Hypothesis Regression::weigh(const Choices& choices) const {
  const size_t runs = points_.size();
  const double base = base_of(choices);
  Hypothesis tried{choices, prior(choices), 0, std::vector<double>(row_start(runs))};
  for (size_t i = 0; i < runs; ++i) {
    const double use = seen_.uses[i];
    double* row = &tried.lower[row_start(i)];
    for (size_t j = 0; j <= i; ++j) {
      const double* above = &tried.lower[row_start(j)];
      const double rest = covariance(choices, points_[i], points_[j],
                                     likeness_.data() + (row_start(i) + j) * ranges_.size()) -
                          dot(row, above, j);
      // Noise is a share of the whole use, and so a larger one of what is above the base.
      row[j] = j < i ? rest / above[j]
                     : std::sqrt(std::max(rest, 0.0) + (square(kNoises[choices[kNoise]] * use) +
                                                        square(seen_.resolution) / 12) /
                                                           square(use - base));
    }
    tried.solved.push_back(std::log(use - base) - trend(choices, points_[i]));
    tried.mean += tried.solved.back() / static_cast<double>(runs);
    // The second part is the Jacobian, which makes different bases comparable.
    tried.score -= std::log(row[i] * (use - base));
  }
  for (double& residual : tried.solved) {
    residual -= tried.mean;
  }
  solve(tried.lower, tried.solved);
  tried.score -= dot(tried.solved.data(), tried.solved.data(), runs) / 2;
  return tried;
}

void Regression::search() {
  std::set<Choices> known;
  const auto consider = [&](const Choices& choices) {
    if (known.insert(choices).second) {
      Hypothesis tried = weigh(choices);
      const auto place =
          std::ranges::upper_bound(kept_, tried.score, std::greater(), &Hypothesis::score);
      kept_.insert(place, std::move(tried));
      kept_.resize(std::min(kept_.size(), kMostKept));
    }
  };
  Choices best(kFirstFactor + seen_.factors.size(), kAnyPower);
  best[kBase] = best[kJointBend] = 0;
  consider(best);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const size_t before = known.size();
    for (size_t step = 0; step < best.size(); ++step) {
      // The noise comes first, as all else is judged against it.
      const size_t place = step == kBase ? size_t{kNoise} : step == kNoise ? size_t{kBase} : step;
      const size_t count = place < kFirstFactor ? std::array{kBases.size(), kNoises.size(),
                                                             kJointBends.size()}[place]
                                                : kForms.size();
      const bool is_switch =
          place >= kFirstFactor && !seen_.factors[place - kFirstFactor].is_figure;
      for (size_t choice = 0; choice < count; ++choice) {
        Choices next = best;
        next[place] = static_cast<uint8_t>(choice);
        if (is_switch && choice != kNoEffect && choice != kAnyPower) {
          continue;
        }
        consider(next);
        // A better form shows its worth only once the noise is let fall.
        if (place != kNoise && next[kNoise] > 0) {
          --next[kNoise];
          consider(next);
        }
      }
      best = kept_.front().choices;
    }
    if (known.size() == before) {
      break;
    }
  }
}

std::vector<Guess> Regression::at(std::span<const double> point) const {
  std::vector<double> here(point.size());
  std::ranges::transform(point, centres_, here.begin(), std::minus());
  std::vector<double> likeness;
  for (const auto& run : points_) {
    add_likeness(here, run, likeness);
  }
  const std::vector<double> same(here.size(), 1);
  std::vector<Guess> guesses;
  double total = 0;
  std::vector<double> shared(points_.size());
  for (const auto& [choices, score, mean, lower, solved] : kept_) {
    for (size_t run = 0; run < shared.size(); ++run) {
      shared[run] = covariance(choices, here, points_[run], likeness.data() + run * here.size());
    }
    solve(lower, shared);
    const double centre =
        mean + trend(choices, here) + dot(shared.data(), solved.data(), shared.size());
    const double doubt = std::sqrt(std::max(covariance(choices, here, here, same.data()) -
                                                dot(shared.data(), shared.data(), shared.size()),
                                            0.0));
    // Far from the runs, a power can pass what a double holds.
    const auto log_use = [&, base = base_of(choices)](double level) {
      return std::log(base + std::exp(std::clamp(level, -60.0, 60.0)));
    };
    // The upper side is the one that kills.
    const double spread = (log_use(centre + 2 * doubt) - log_use(centre)) / 2;
    guesses.push_back({std::exp(score - kept_.front().score), log_use(centre),
                       std::hypot(spread, kNoises[choices[kNoise]])});
    total += guesses.back().weight;
  }
  for (Guess& guess : guesses) {
    guess.weight /= total;
  }
  return guesses;
}

bool Regression::matters(size_t factor) const {
  return kept_.front().choices[kFirstFactor + factor] != kNoEffect;
}

}  // namespace jobfit::predict
