#include "predict/model_forecast.h"

#include <algorithm>

#include "predict/model.h"

namespace jobfit::predict {
namespace {

/// Failures come in a few large bursts, which trees fit too closely, so they count for half.
constexpr float kFailureTrust = 0.5F;
/// A never-seen job with a higher chance of a kill than this keeps its request.
constexpr double kMostHearsay = 0.1;

/// Slurm fills in what a script leaves out, and history holds it filled in. This takes it from
/// the last job of the kind.
Ask with_defaults(const Ask& ask, const Neighbours& neighbours) {
  const Runs& kind = neighbours.finished_in(Circle::kKind);
  const Runs& runs = kind.empty() ? neighbours.finished_in(Circle::kUser) : kind;
  Ask filled = ask;
  if (runs.empty()) {
    return filled;
  }
  const Ask& last = runs.front()->ask;
  for (const Label label : {Label::kAccount, Label::kPartition, Label::kQos}) {
    uint64_t& own = filled.labels[static_cast<size_t>(label)];
    own = own == 0 ? last.label(label) : own;
  }
  // A script gives what a trace may not record, and the model has then never seen.
  for (const auto field : {&Ask::nodes, &Ask::gpus}) {
    filled.*field = known(last.*field) || !known(ask.tasks) ? ask.*field : kUnknown;
  }
  for (const auto field : {&Ask::memory, &Ask::time_limit}) {
    filled.*field = known(ask.*field) || !known(ask.tasks) ? ask.*field : last.*field;
  }
  // The size of its input says nothing beside runs of the job whose own is not known.
  if (ask.traits && !kind.empty() &&
      std::ranges::none_of(kind, [](const Run* run) { return known(run->ask.input_size); })) {
    filled.input_size = kUnknown;
  }
  return filled;
}

double failure_chance(const Model& model, Target failure, const Features& features,
                      double request) {
  const Forest& forest = model.failure[index_of(failure)];
  const float guess = features.failure_guess[index_of(failure)];
  return forest.empty()
             ? guess
             : logistic(logit(guess) +
                        kFailureTrust * forest.margins(features, features.place_of(request), 1)[0]);
}

/// The model takes a new request for a sign of a new need, and for enough. The job's own runs are
/// the better guide where they say that it is too small, or where they have never varied much.
bool own_runs_know_better(const Forecast& forecast, const Ask& ask, const Neighbours& neighbours,
                          bool enforced) {
  const auto& samples = forecast.like.samples;
  if (!ask.named() || known(ask.input_size) || !forecast.like.enough() ||
      std::ranges::count_if(neighbours.finished_in(Circle::kShape), &Run::succeeded) >= 3) {
    return false;
  }
  const auto beyond = std::ranges::count_if(samples, [&](const Sample& sample) {
    return sample.value > forecast.request ||
           (sample.kind == Sample::Kind::kKilled && sample.value >= forecast.request);
  });
  const double floor = forecast.like.largest() / 3;
  const auto alike = std::ranges::count_if(samples, [&](const Sample& sample) {
    return sample.value >= floor && sample.run->ask.cpus >= ask.cpus;
  });
  return (enforced && 4 * beyond >= std::ssize(samples)) ||
         (samples.size() >= 10 && 10 * alike >= 9 * std::ssize(samples));
}

/// With nothing of this user's to go by, a request is kept.
bool knows_user(Target target, const Neighbours& neighbours) {
  return std::ranges::any_of(neighbours.finished, [&](const Runs& runs) {
    return std::ranges::any_of(runs, [&](const Run* run) { return can_score(*run, target); });
  });
}

/// A like job completed beyond its request, so the limit is not always enforced.
bool has_passed_request(Target target, const Neighbours& neighbours) {
  return std::ranges::any_of(neighbours.finished_in(Circle::kKind), [&](const Run* run) {
    return can_score(*run, target) && run->need(target) > 1.02 * run->limit(target);
  });
}

/// Trees know only the changes that they were fitted on. Where they still find the job's own last
/// runs unlikely, its need has moved, and those runs set a floor under the chances.
void follow_latest_runs(const Ask& ask, const LikeJobs& like, Curve& completed) {
  constexpr size_t kLatest = 8;
  std::vector<Sample> latest;
  for (const Sample& sample : like.samples) {
    const Ask& past = sample.run->ask;
    const bool same_job = past.keys == ask.keys ||
                          (ask.named() && past.label(Label::kName) == ask.label(Label::kName) &&
                           past.cpus == ask.cpus);
    if (same_job && sample.kind != Sample::Kind::kKilled &&
        !(past.input_size > 1.25 * ask.input_size) && latest.size() < kLatest) {
      latest.push_back(sample);
    }
  }
  const auto rarer_than = [&](double chance) {
    return [&completed, chance](const Sample& sample) {
      return completed.chance_above(0.95 * sample.value) < chance;
    };
  };
  if (!latest.empty() &&
      (rarer_than(0.01)(latest.front()) || std::ranges::count_if(latest, rarer_than(0.03)) >= 2 ||
       std::ranges::count_if(latest, rarer_than(0.15)) >= 4)) {
    // The latest counts most, and each may come out a few percent larger.
    for (size_t i = 0; i < completed.size(); ++i) {
      double floor = 0;
      double weight = 0.2;
      for (const Sample& sample : latest) {
        floor += std::exchange(weight, weight * 0.75) *
                 std::pow(std::min(sample.value / completed.values[i], 1.0), 16);
      }
      completed.above[i] = std::max(completed.above[i], static_cast<float>(floor));
    }
  }
}

/// Trees have seen few first runs of a program, and are too sure of the next. Its owner's request
/// is evidence too: a fifth of the chance is spread from the median up to that.
void doubt_first_run(double request, Curve& completed) {
  constexpr double kDoubt = 0.2;
  const double median = completed.quantile(0.5);
  for (size_t i = 0; i < completed.size() && completed.values[i] < request && median < request;
       ++i) {
    const double share = std::log(request / completed.values[i]) / std::log(request / median);
    completed.above[i] =
        std::max(completed.above[i], static_cast<float>(kDoubt * std::min(share, 1.0)));
  }
}

/// `kill` is the chance that the request in `ask`, which the model assumed, kills the job.
void forecast_by_model(const Model& model, const Features& features, const Ask& ask, bool enforced,
                       double kill, bool first_run, Forecast& forecast) {
  const Target target = features.guess.target;
  const double limit = ask.request(target);
  Curve& completed = forecast.completed = features.guess;
  const auto margins = model.need[index_of(target)].margins(features, 0, completed.size());
  float least = 1;
  for (size_t i = 0; i < completed.size(); ++i) {
    completed.above[i] = least = std::min(least, logistic(logit(completed.above[i]) + margins[i]));
  }
  follow_latest_runs(ask, forecast.like, completed);
  for (size_t i = completed.size(); enforced && i-- > 0 && completed.values[i] >= limit;) {
    completed.above[i] = 0;
  }
  // Past both the request and all like runs, no evidence is left, so the tail is held to that
  // which follows a kill.
  if (const double edge = std::fmax(limit, forecast.like.largest()); known(limit)) {
    const double at_edge = completed.chance_above(edge);
    for (size_t i = completed.size(); i-- > 0 && completed.values[i] > edge;) {
      completed.above[i] =
          std::min(completed.above[i],
                   static_cast<float>(at_edge * chance_beyond_kill(completed.values[i], edge)));
    }
  }
  forecast.uncorrected = completed.above;
  if (std::ranges::count(kLimits, target) > 0) {
    model.calibration[limit_index(target)].correct(completed.above);
  }
  if (first_run) {
    doubt_first_run(limit, completed);
  }
  forecast.method = Method::kModel;
  forecast.need = completed;
  for (size_t i = 0; known(limit) && i < completed.size(); ++i) {
    forecast.need.above[i] = static_cast<float>(
        kill * chance_beyond_kill(completed.values[i], limit) + (1 - kill) * completed.above[i]);
  }
}

}  // namespace

double apply_model(const Model& model, Target target, const Ask& ask, const Neighbours& neighbours,
                   Outlook& outlook) {
  const size_t place = index_of(target);
  Forecast& forecast = outlook.forecasts[place];
  if (model.need[place].empty() && (target == Target::kCpus || model.failure[place].empty())) {
    return kUnknown;
  }
  // One job's use of a GPU says little of another's. The trees know only runs that completed, and
  // with no request to set them against, a kill is left to the rule.
  if (is_of_gpu(target) &&
      (!forecast.like.enough() ||
       std::ranges::count(forecast.like.samples, Sample::Kind::kKilled, &Sample::kind) > 0)) {
    return kUnknown;
  }
  const Ask filled = with_defaults(ask, neighbours);
  const double limit = filled.request(target);
  const Features features = features_of(target, filled, neighbours, outlook.to_limit, model.labels);
  if (target == Target::kTime) {
    outlook.other_failure = failure_chance(model, Target::kCpus, features, limit);
  }
  const double ends = target >= Target::kCpus ? 0 : failure_chance(model, target, features, limit);
  const bool enforced = model.enforced[place] && !has_passed_request(target, neighbours);
  if (own_runs_know_better(forecast, filled, neighbours, enforced) && !outlook.to_limit) {
    return kUnknown;
  }
  // Other jobs' kills are no ground to raise the request of one that has never run, and the model
  // is not fitted on runs that are meant to time out.
  const bool hearsay =
      ask.named() && neighbours.finished_in(Circle::kKind).empty() && ends > kMostHearsay;
  if (!model.need[place].empty() && !hearsay && !outlook.to_limit &&
      (knows_user(target, neighbours) || !known(forecast.request))) {
    const bool first_run = ask.traits && neighbours.same_programs.empty() &&
                           neighbours.finished_in(Circle::kKind).empty();
    forecast_by_model(model, features, filled, enforced, ends, first_run, forecast);
  }
  return ends;
}

}  // namespace jobfit::predict
