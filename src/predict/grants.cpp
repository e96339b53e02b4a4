#include "predict/grants.h"

#include <algorithm>

namespace jobfit::predict {

double least_within(const Curve& need, double risk) {
  const auto found =
      std::ranges::partition_point(need.above, [&](float chance) { return chance > risk; });
  const size_t place = std::min<size_t>(found - need.above.begin(), need.size() - 1);
  return std::max(need.values[place], least_grant(need.target));
}

std::vector<double> expected_costs(const Forecast& forecast) {
  const Curve& curve = forecast.completed;
  std::vector<double> costs(curve.size());
  // Retries after a grant, as a multiple of it, follow from those after its double.
  std::vector<double> retries(curve.size());
  size_t twice = curve.size();
  for (size_t i = curve.size(); i-- > 0;) {
    while (twice > i + 1 && curve.values[twice - 1] >= 1.97 * curve.values[i]) {
      --twice;
    }
    retries[i] = 2 * (curve.above[i] + (twice < curve.size() ? retries[twice] : 0));
    costs[i] = forecast.weight / forecast.caution * curve.values[i] * (1 + retries[i]);
  }
  return costs;
}

Grants::Grants(const Forecast& forecast, const std::vector<double>& costs, double risk)
    : forecast_(forecast) {
  const Curve& need = forecast.need;
  const auto place_of = [&](double value) {
    return std::min<size_t>(std::ranges::lower_bound(need.values, value) - need.values.begin(),
                            need.size() - 1);
  };
  const double cap = kRiskCap * risk;
  size_t first = place_of(least_within(need, cap));
  size_t last = need.size() - 1;
  if (forecast.request_risk() <= cap) {
    last = place_of(forecast.request);
  } else if (known(forecast.request)) {
    // The request is likely to be killed. Go past it as far as the cap needs, and further only
    // where runs that complete are known to.
    first = std::max(first, place_of(forecast.request));
    last = std::max(first, place_of(least_within(forecast.completed, risk / 2)));
  }
  if (forecast.open_kill) {
    first = std::max(first, place_of(forecast.open_kill->bound));
  }
  // Nobody is asked to pay for a risk far below the one that they chose.
  const double negligible = risk / 20 / forecast.caution;
  const auto risk_at = [&](size_t place) {
    return std::max<double>(forecast.completed.above[place], negligible);
  };
  // The lower convex hull of (risk, cost): the grants that are best at some price.
  for (size_t place = std::min(first, last); place <= last; ++place) {
    double price = 0;
    for (; !choices_.empty(); choices_.pop_back()) {
      const Choice& previous = choices_.back();
      const double dearer = costs[place] - costs[previous.place];
      const double safer = risk_at(previous.place) - risk_at(place);
      price = dearer <= 0 ? 0 : safer > 0 ? dearer / safer : INFINITY;
      if (price > previous.from_price) {
        break;
      }
    }
    if (std::isfinite(price)) {
      choices_.push_back({place, choices_.empty() ? 0 : price});
    }
  }
}

size_t Grants::best(double price) const {
  return std::prev(std::ranges::upper_bound(choices_, price, {}, &Choice::from_price))->place;
}

double Grants::critical_price(double use) const {
  const auto enough = std::ranges::find_if(
      choices_, [&](const Choice& choice) { return forecast_.need.values[choice.place] >= use; });
  return enough == choices_.end() ? INFINITY : enough->from_price;
}

}  // namespace jobfit::predict
