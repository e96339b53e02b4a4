#include "predict/advice.h"

#include <algorithm>

namespace jobfit::predict {
namespace {

double least_within(const Curve& need, double risk) {
  const auto found =
      std::ranges::partition_point(need.above, [&](float chance) { return chance > risk; });
  const size_t place = std::min<size_t>(found - need.above.begin(), need.size() - 1);
  return std::max(need.values[place], least_grant(need.target));
}

Sizing describe(const Forecast& forecast) {
  Sizing sizing{
      .method = forecast.method, .requested = forecast.request, .recommended = forecast.request};
  if (forecast.method != Method::kNone) {
    sizing.low = forecast.need.quantile(0.05);
    sizing.typical = forecast.need.quantile(0.5);
    sizing.high = forecast.need.quantile(0.95);
  }
  return sizing;
}

Sizing size(const Forecast& forecast, double risk) {
  Sizing sizing = describe(forecast);
  if (forecast.method == Method::kNone) {
    return sizing;
  }
  sizing.request_risk = forecast.request_risk();
  sizing.safe = least_within(forecast.need, risk);
  if (sizing.safe < sizing.requested || !(sizing.request_risk <= kRiskCap * risk)) {
    sizing.recommended = sizing.safe;
  }
  sizing.risk = forecast.need.chance_above(sizing.recommended);
  return sizing;
}

}  // namespace

Advice decide(Outlook& outlook, double risk, const Model* /*model*/) {
  Advice advice;
  advice.of(Target::kMemory) = size(outlook.of(Target::kMemory), risk);
  advice.of(Target::kTime) = size(outlook.of(Target::kTime), risk);
  advice.of(Target::kCpus) = describe(outlook.of(Target::kCpus));
  outlook.cut.reset();
  return advice;
}

}  // namespace jobfit::predict
