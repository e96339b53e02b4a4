#include "predict/advice.h"

#include <algorithm>

#include "predict/grants.h"
#include "predict/model.h"

namespace jobfit::predict {
namespace {

Sizing describe(const Forecast& forecast) {
  Sizing sizing{
      .method = forecast.method, .requested = forecast.request, .recommended = forecast.request};
  if (forecast.method != Method::kNone) {
    // The curve says nothing of where between two of its values a need lies.
    const std::vector<double>& values = forecast.need.values;
    sizing.low = *std::prev(std::ranges::upper_bound(values, forecast.need.quantile(0.05)));
    sizing.typical = known(forecast.median) ? forecast.median : forecast.need.quantile(0.5);
    sizing.high = *std::ranges::lower_bound(values, forecast.need.quantile(0.95));
  }
  return sizing;
}

double choose(const Forecast& forecast, double risk, const Model* model) {
  // GPUs come in a few sizes, so there is no waste to trade against the risk.
  if (forecast.method == Method::kModel && forecast.need.target != Target::kGpuMemory) {
    const double price = model->calibration[index_of(forecast.need.target)].price(risk);
    return forecast.need.values[Grants(forecast, expected_costs(forecast), risk).best(price)];
  }
  const double safe =
      std::max(least_within(forecast.need, risk),
               forecast.open_kill ? round_up(forecast.need.target, forecast.open_kill->bound) : 0);
  return forecast.request_risk() <= kRiskCap * risk ? std::min(safe, forecast.request) : safe;
}

Sizing size(const Forecast& forecast, double risk, const Model* model) {
  Sizing sizing = describe(forecast);
  if (forecast.method == Method::kNone) {
    return sizing;
  }
  const Target target = forecast.need.target;
  // Doubt about the measurements widens a grant, but is no reason to pass the request.
  const auto widened = [&](double value) {
    const auto runs = forecast.law ? forecast.law->runs() : forecast.like.samples;
    const double wide = target == Target::kMemory      ? with_unseen_memory(value, runs)
                        : target == Target::kGpuMemory ? with_unseen_gpu_memory(value, runs)
                                                       : value;
    const double rounded = wide > value ? round_up(target, wide) : value;
    return value <= forecast.request ? std::min(rounded, forecast.request) : rounded;
  };
  sizing.request_risk = forecast.request_risk();
  sizing.recommended = widened(choose(forecast, risk, model));
  sizing.safe = widened(least_within(forecast.need, risk));
  sizing.risk = forecast.need.chance_above(sizing.recommended);
  return sizing;
}

/// The time for the job on fewer CPUs, if the cut is safe: memory must not shrink unseen with the
/// CPUs, and the longer run must still fit the time that was asked for.
std::optional<Sizing> time_after_cut(const Outlook& outlook, const Advice& advice, double risk,
                                     const Model* model) {
  const Sizing& now = advice.of(Target::kTime);
  if (!known(advice.of(Target::kMemory).recommended) || now.method == Method::kNone ||
      outlook.to_limit) {
    return std::nullopt;
  }
  Forecast longer = outlook.of(Target::kTime);
  longer.need = longer.need.stretched(outlook.cut->stretch);
  longer.median *= outlook.cut->stretch;
  if (longer.method == Method::kModel) {
    longer.completed = longer.completed.stretched(outlook.cut->stretch);
  }
  Sizing time = size(longer, risk, model);
  if (time.request_risk > risk) {
    return std::nullopt;
  }
  time.request_risk = now.request_risk;
  return time;
}

std::optional<Lesson> lesson_from(const Run& run, Target target, const Outlook& outlook,
                                  const Model& model) {
  const Forecast& forecast = outlook.of(target);
  if (!can_score(run, target) || model.need[index_of(target)].empty()) {
    return std::nullopt;
  }
  const double use = run.need(target);
  Lesson lesson{.weight = static_cast<float>(1 / std::sqrt(1 + outlook.burst))};
  if (target == Target::kGpuMemory) {
    if (forecast.method != Method::kModel) {
      return std::nullopt;
    }
    const Curve& need = forecast.need;
    for (size_t level = 0; level < kRiskLevels.size(); ++level) {
      const double grant = least_within(need, kRiskLevels[level]);
      const auto place = std::ranges::lower_bound(need.values, grant) - need.values.begin();
      lesson.levels[level] = {0, forecast.uncorrected[place], grant < use};
    }
    return lesson;
  }
  // The risk is an average over all jobs, those that the model does not size included.
  if (forecast.method != Method::kModel || (target == Target::kTime && outlook.to_limit)) {
    for (size_t level = 0; level < kRiskLevels.size(); ++level) {
      const bool killed = (forecast.method == Method::kRule || forecast.law
                               ? choose(forecast, kRiskLevels[level], &model)
                               : forecast.request) < use;
      lesson.levels[level] = {killed ? INFINITY : 0, 1, killed};
    }
    return lesson;
  }
  const std::vector<double> costs = expected_costs(forecast);
  for (size_t level = 0; level < kRiskLevels.size(); ++level) {
    const Grants grants(forecast, costs, kRiskLevels[level]);
    const size_t chosen =
        grants.best(model.calibration[index_of(target)].price(kRiskLevels[level]));
    lesson.levels[level] = {grants.critical_price(use), forecast.uncorrected[chosen],
                            forecast.need.values[chosen] < use};
  }
  return lesson;
}

}  // namespace

Advice decide(Outlook& outlook, double risk, const Model* model) {
  Advice advice;
  Sizing& time = advice.of(Target::kTime);
  advice.of(Target::kMemory) = size(outlook.of(Target::kMemory), risk, model);
  advice.of(Target::kCpus) = describe(outlook.of(Target::kCpus));
  advice.gpu_memory = size(outlook.of(Target::kGpuMemory), risk, model);
  advice.gpu_use = describe(outlook.of(Target::kGpuUse));
  time = size(outlook.of(Target::kTime), risk, model);
  if (outlook.to_limit) {
    time.recommended = time.safe = time.requested;
    time.low = time.typical = time.high = time.requested;
    time.risk = time.request_risk = 0;
  }
  const auto longer = outlook.cut ? time_after_cut(outlook, advice, risk, model) : std::nullopt;
  if (longer) {
    time = *longer;
    advice.of(Target::kCpus).recommended = outlook.cut->cpus;
  } else {
    outlook.cut.reset();
  }
  return advice;
}

double mean_element_risk(const Outlook& outlook, const Advice& advice) {
  double survives = 1;
  for (const Target target : kLimits) {
    const Sizing& sizing = advice.of(target);
    if (is_of_gpu(target) && !known(sizing.risk)) {
      continue;
    }
    const std::vector<Expected>& elements = outlook.of(target).elements;
    double sum = 0;
    double most = 0;
    for (const Expected& element : elements) {
      const double chance = element.chance_above(sizing.recommended);
      sum += chance;
      most = std::max(most, chance);
    }
    // The stated risk is the largest element's, and has in it what the law does not know of.
    survives *= 1 - sizing.risk * (most > 0 ? sum / most / amount(std::ssize(elements)) : 1);
  }
  return 1 - survives;
}

Lessons lessons_from(const Run& run, const Outlook& outlook, const Model& model) {
  return {lesson_from(run, Target::kMemory, outlook, model),
          lesson_from(run, Target::kTime, outlook, model),
          lesson_from(run, Target::kGpuMemory, outlook, model)};
}

void learn(const Lessons& lessons, Model& model) {
  for (size_t place = 0; place < lessons.size(); ++place) {
    if (lessons[place]) {
      model.calibration[place].learn(*lessons[place]);
    }
  }
}

}  // namespace jobfit::predict
