#include "predict/outlook.h"

#include <algorithm>

namespace jobfit::predict {
namespace {

/// Curves reach this many times the request or the largest run, whichever is more.
constexpr double kReach = 8;
/// The chance that a job which was killed is killed again if nothing is changed.
constexpr double kRepeatChance = 0.8;

void allow_for_open_kill(Forecast& forecast) {
  const OpenKill& kill = *forecast.open_kill;
  Curve& need = forecast.need;
  for (size_t i = 0; i < need.size(); ++i) {
    const double chance =
        kRepeatChance * kill.share * chance_beyond_kill(need.values[i], kill.bound);
    need.above[i] = std::max(need.above[i], static_cast<float>(chance));
  }
}

}  // namespace

double Forecast::request_risk() const {
  return method != Method::kNone && known(request) ? need.chance_above(request) : kUnknown;
}

Outlook foresee(const Ask& ask, const Neighbours& neighbours, const Model* /*model*/) {
  Outlook outlook{.to_limit = runs_to_limit(ask, neighbours), .cut = cpu_cut(ask, neighbours)};
  for (const Target target : {Target::kMemory, Target::kTime, Target::kCpus}) {
    Forecast& forecast = outlook.forecasts[index_of(target)];
    forecast.request = ask.request(target);
    forecast.like = like_jobs(target, ask, neighbours, outlook.to_limit);
    if (!forecast.like.enough()) {
      continue;
    }
    forecast.method = Method::kRule;
    forecast.need = Curve::over(
        target, kReach * std::fmax(forecast.like.largest(), forecast.request), forecast.request);
    fit_rule(forecast.like, forecast.need);
    if (ask.named() && !(target == Target::kTime && outlook.to_limit)) {
      forecast.open_kill = open_kill(target, ask, neighbours);
    }
    if (forecast.open_kill) {
      allow_for_open_kill(forecast);
    }
  }
  outlook.oom = outlook.of(Target::kMemory).request_risk();
  outlook.timeout = outlook.to_limit ? 1 : outlook.of(Target::kTime).request_risk();
  outlook.other_failure = other_failure_rate(ask, neighbours);
  return outlook;
}

}  // namespace jobfit::predict
