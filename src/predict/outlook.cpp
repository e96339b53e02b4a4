#include "predict/outlook.h"

#include <algorithm>

#include "predict/law_forecast.h"
#include "predict/model_forecast.h"

namespace jobfit::predict {
namespace {

/// The rule's curve reaches this many times the request or the largest run, whichever is more.
constexpr double kReach = 8;
/// The chance that a job which was killed is killed again if nothing is changed.
constexpr double kRepeatChance = 0.8;
/// What each active job of the same shape adds to Forecast::caution.
constexpr double kBurstCaution = 0.06;

void allow_for_open_kill(Forecast& forecast) {
  const OpenKill& kill = *forecast.open_kill;
  Curve& need = forecast.need;
  for (size_t i = 0; i < need.size(); ++i) {
    const double chance =
        kRepeatChance * kill.share * chance_beyond_kill(need.values[i], kill.bound);
    need.above[i] = std::max(need.above[i], static_cast<float>(chance));
  }
}

void forecast_by_rule(Target target, Forecast& forecast) {
  if (forecast.like.enough()) {
    forecast.method = Method::kRule;
    forecast.need = Curve::over(
        target, kReach * std::fmax(forecast.like.largest(), forecast.request), forecast.request);
    fit_rule(forecast.like, forecast.need);
  }
}

/// A job of the same name that ran none of the same programs is another job, as with --wrap.
Neighbours without_namesakes(const Traits& traits, Neighbours neighbours) {
  const auto is_other = [&](const Run* run) {
    return run->ask.traits &&
           std::ranges::none_of(run->ask.traits->programs,
                                [&](const auto& each) { return traits.programs.contains(each); });
  };
  for (const Circle circle : {Circle::kKind, Circle::kShape}) {
    std::erase_if(neighbours.finished[index_of(circle)], is_other);
  }
  return neighbours;
}

}  // namespace

double Forecast::request_risk() const {
  return method != Method::kNone && known(request) ? need.chance_above(request) : kUnknown;
}

Forecast Forecast::stretched(double factor) const {
  const auto longer = [&](const Curve& curve) {
    Curve wide = Curve::over(curve.target, factor * curve.values.back(), request);
    for (size_t i = 0; i < wide.size(); ++i) {
      wide.above[i] = static_cast<float>(curve.chance_above(wide.values[i] / factor));
    }
    return wide;
  };
  Forecast result = *this;
  result.need = longer(need);
  result.median *= factor;
  if (method == Method::kModel) {
    result.completed = longer(completed);
  }
  if (open_kill) {
    result.open_kill->bound *= factor;
  }
  return result;
}

Outlook foresee(const Ask& ask, const Neighbours& all, const Model* model,
                std::span<const Element> elements) {
  const auto narrowed =
      ask.traits ? std::optional(without_namesakes(*ask.traits, all)) : std::nullopt;
  const Neighbours& neighbours = narrowed ? *narrowed : all;
  Outlook outlook{.to_limit = runs_to_limit(ask, neighbours), .cut = cpu_cut(ask, neighbours)};
  outlook.other_failure = other_failure_rate(ask, neighbours);
  outlook.burst = amount(std::ssize(neighbours.active[index_of(Circle::kShape)]));
  if (ask.gpus > 0) {
    outlook.gpu = gpu_habits(ask, neighbours, outlook.to_limit);
  }
  for (const Target target : kAllTargets) {
    if (is_of_gpu(target) && !(ask.gpus > 0)) {
      break;
    }
    Forecast& forecast = outlook.forecasts[index_of(target)];
    const bool by_design = target == Target::kTime && outlook.to_limit;
    forecast.request = ask.request(target);
    forecast.caution = 1 + outlook.burst * (target == Target::kMemory ? kBurstCaution : 0);
    forecast.like = like_jobs(target, ask, neighbours, outlook.to_limit);
    const double ends =
        model != nullptr ? apply_model(*model, target, ask, neighbours, outlook) : kUnknown;
    if (target != Target::kCpus && !by_design) {
      apply_law(target, ask, neighbours, elements, forecast);
    }
    if (forecast.method == Method::kNone) {
      forecast_by_rule(target, forecast);
    }
    if (forecast.method != Method::kNone && ask.named() && !by_design) {
      forecast.open_kill = open_kill(target, ask, neighbours);
    }
    // The law has allowed for a kill on a much larger input.
    if (forecast.open_kill && forecast.law &&
        forecast.open_kill->run->ask.input_size > 1.25 * ask.input_size) {
      forecast.open_kill.reset();
    }
    if (forecast.open_kill) {
      forecast.median = kUnknown;
      allow_for_open_kill(forecast);
    }
    if (target == Target::kMemory || target == Target::kTime) {
      // The rule knows nothing of jobs without names beyond their owner, and the model does.
      const bool model_alone =
          known(ends) && (by_design || (forecast.method != Method::kModel && !ask.named()));
      (target == Target::kMemory ? outlook.oom : outlook.timeout) =
          model_alone ? ends
          : by_design ? 1
                      : std::fmax(forecast.request_risk(), ends);
    }
  }
  const Forecast& time = outlook.of(Target::kTime);
  const double expected = time.method == Method::kNone
                              ? time.request
                              : (time.method == Method::kModel ? time.completed : time.need).mean();
  outlook.forecasts[index_of(Target::kMemory)].weight = known(expected) ? expected : 3600;
  return outlook;
}

}  // namespace jobfit::predict
