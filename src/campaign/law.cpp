#include "campaign/law.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <span>

namespace jobfit::campaign {
namespace {

using Sightings = std::span<const Sighting>;

constexpr double kPriorWeight = 2;
/// Over the highest that was seen, however many agree.
constexpr double kLeastMargin = 1.1;
/// Inputs that differ by less do not show whether need follows them.
constexpr double kTellingRange = 1.5;
constexpr size_t kFewestToJudgeOutliers = 5;

double excess(const Law& law, const Sighting& sighting) {
  return sighting.need / law.expected(sighting.input);
}

/// The bound of Student's t on one more run, whose scatter is pooled with the usual one.
void set_margin(Law& law, Sightings sightings, double usual_scatter, double risk) {
  const auto count = static_cast<double>(sightings.size());
  const double fitted = law.slope > 0 ? 2 : 1;
  double squares = kPriorWeight * usual_scatter * usual_scatter;
  double highest = 1;
  for (const Sighting& each : sightings) {
    squares += std::pow(std::log(excess(law, each)), 2);
    highest = std::max(highest, excess(law, each));
  }
  const double freedom = kPriorWeight + count - fitted;
  const double bound = quantile(boost::math::students_t(freedom), 1 - risk);
  law.margin = std::max(std::exp(bound * std::sqrt(squares / freedom * (1 + fitted / count))),
                        kLeastMargin * (count * risk < 1 ? highest : 1));
}

Law flat_law(Sightings sightings) {
  const auto [least, most] = std::ranges::minmax(sightings, {}, &Sighting::need);
  const auto [smallest, largest] = std::ranges::minmax(sightings, {}, &Sighting::input);
  Law law{.count = sightings.size(),
          .least_need = least.need,
          .most_need = most.need,
          .least_input = smallest.input.value_or(0),
          .most_input = smallest.input ? largest.input.value_or(0) : 0};
  for (const Sighting& each : sightings) {
    law.base += std::log(each.need) / static_cast<double>(sightings.size());
  }
  law.base = std::exp(law.base);
  return law;
}

/// Least squares of the relative error, with no base below 0.
Law sloped_law(Law law, Sightings sightings) {
  double weights = 0;
  double xs = 0;
  double ys = 0;
  double xxs = 0;
  double xys = 0;
  for (const Sighting& each : sightings) {
    const double weight = 1 / (each.need * each.need);
    const double x = each.input.value_or(0);
    weights += weight;
    xs += weight * x;
    ys += weight * each.need;
    xxs += weight * x * x;
    xys += weight * x * each.need;
  }
  law.slope = (weights * xys - xs * ys) / (weights * xxs - xs * xs);
  law.base = (ys - law.slope * xs) / weights;
  if (law.base < law.least_need / 100) {
    law.base = law.least_need / 100;
    law.slope = (xys - law.base * xs) / xxs;
  }
  return law;
}

Law best_law(Sightings sightings, double usual_scatter, double risk) {
  Law flat = flat_law(sightings);
  set_margin(flat, sightings, usual_scatter, risk);
  if (flat.most_input <= kLeastMargin * flat.least_input) {
    return flat;
  }
  Law sloped = sloped_law(flat, sightings);
  if (!(sloped.slope > 0)) {
    return flat;
  }
  set_margin(sloped, sightings, usual_scatter, risk);
  return sloped.margin < flat.margin ? sloped : flat;
}

}  // namespace

double Law::expected(std::optional<double> input) const {
  const double size = input.value_or(most_input);
  const bool untested = slope == 0 && most_input > 0 && most_input < kTellingRange * least_input;
  return untested ? base * std::max(size / most_input, 1.0) : base + slope * size;
}

double Law::safe(std::optional<double> input) const {
  // Need may bend upward beyond the inputs that were seen.
  const double beyond = most_input > 0 ? std::max(input.value_or(0) / most_input, 1.0) : 1;
  return expected(input) * margin * std::sqrt(beyond);
}

Law fit_law(std::vector<Sighting> sightings, double usual_scatter, double risk) {
  const Law all = best_law(sightings, usual_scatter, risk);
  if (sightings.size() < kFewestToJudgeOutliers) {
    return all;
  }
  // One job in a class may be far above the rest. A retry for it costs less than its size for all.
  std::ranges::sort(sightings, {}, [&](const Sighting& each) { return excess(all, each); });
  const size_t suspects = std::max<size_t>(
      static_cast<size_t>(std::min(risk, 0.1) * static_cast<double>(all.count)), 1);
  const Law rest = best_law(Sightings(sightings).first(all.count - suspects), usual_scatter, risk);
  const auto outliers = std::ranges::remove_if(
      sightings.end() - static_cast<ptrdiff_t>(suspects), sightings.end(),
      [&](const Sighting& each) { return each.need > rest.safe(each.input); });
  Law law = best_law({sightings.begin(), outliers.begin()}, usual_scatter, risk);
  law.outliers = outliers.size();
  return law;
}

}  // namespace jobfit::campaign
