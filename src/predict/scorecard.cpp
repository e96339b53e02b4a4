#include "predict/scorecard.h"

#include <algorithm>

namespace jobfit::predict {
namespace {

double either(double value, double fallback) {
  return known(value) ? value : fallback;
}

/// The last, 90th percentile and largest use of the job's last 100 runs, or none.
std::optional<std::array<double, 3>> usual_figures(Target target, const Runs& runs) {
  std::vector<double> uses;
  for (const Run* run : runs) {
    if (can_score(*run, target) && uses.size() < 100) {
      uses.push_back(run->use(target));
    }
  }
  if (uses.empty()) {
    return std::nullopt;
  }
  const double last = uses.front();
  const auto p90 = uses.begin() + (9 * std::ssize(uses) + 9) / 10 - 1;
  std::ranges::nth_element(uses, p90);
  return std::array{last, *p90, *std::max_element(p90, uses.end())};
}

}  // namespace

void Score::add(double grant, double guess, double use, double weight) {
  const double first = std::max(grant, 1.0);
  const double last = first * std::exp2(std::ceil(std::log2(std::max(use / first, 1.0))));
  ++jobs;
  kills += first < use ? 1 : 0;
  waste += (2 * last - first - use) * weight;
  used += use * weight;
  errors.push_back(static_cast<float>(std::abs(guess - use) / use));
}

double Score::kill_rate() const {
  return jobs > 0 ? amount(kills) / amount(jobs) : kUnknown;
}

double Score::slack() const {
  return waste + used > 0 ? waste / (waste + used) : kUnknown;
}

double Score::median_error() const {
  std::vector<float> sorted = errors;
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  return sorted.empty() ? kUnknown : *middle;
}

void Scorecard::add(Target target, const Run& run, const Neighbours& neighbours,
                    const Outlook& outlook, const Sizing& sizing, double fallback) {
  const double use = run.need(target);
  const double weight = target != Target::kTime ? either(run.elapsed, 0) : 1;
  const double asked = is_of_gpu(target) ? run.limit(target) : sizing.requested;
  const double request = either(asked, fallback);
  const double grant = either(sizing.recommended, is_of_gpu(target) ? request : fallback);
  const auto usual = usual_figures(target, neighbours.finished_in(Circle::kKind));
  with_request += known(asked) ? 1 : 0;
  for (Score* score : {scores.data(), usual ? &repeated : &never_seen}) {
    score->add(grant, either(sizing.typical, request), use, weight);
  }
  scores[1].add(request, request, use, weight);
  for (size_t rule = 0; rule < 3; ++rule) {
    const double figure = usual ? (*usual)[rule] : request;
    scores[rule + 2].add(usual ? figure * (rule == 0 ? 1.2 : 1.15) : request, figure, use, weight);
  }
  if (known(sizing.low)) {
    ++intervals;
    covered += use >= sizing.low && use <= sizing.high ? 1 : 0;
  }
  // These jobs completed, so the risk to compare is the one that is left given that they did.
  const Forecast& forecast = outlook.of(target);
  const double stated =
      forecast.method == Method::kModel ? forecast.completed.chance_above(grant) : sizing.risk;
  if (known(stated)) {
    CalibrationBin& bin =
        *std::ranges::upper_bound(calibration, stated, {}, &CalibrationBin::below);
    ++bin.jobs;
    bin.stated += stated;
    bin.kills += grant < use ? 1 : 0;
  }
}

}  // namespace jobfit::predict
