#include <algorithm>

#include "insight/periods.h"
#include "service/documents.h"
#include "service/views.h"
#include "store/submissions.h"

namespace jobfit::service {
namespace {

using insight::Periods;
using predict::Target;

/// The latest jobs that are replayed.
constexpr size_t kReplayWindow = 20'000;
constexpr Seconds kReplayRest = std::chrono::hours(1);
constexpr Seconds kReplayAge = std::chrono::days(1);

/// How one resource's advice fared, and the owners' own requests.
struct Outcome {
  predict::Score advice;
  predict::Score request;
  double stated_risk = 0;
  int64_t stating_jobs = 0;
};

struct Period {
  Outcome memory;
  Outcome time;
  std::optional<insight::Savings> savings;
};

/// A kill rate of a few percent shows only in many jobs, so few jobs get few periods.
Periods periods_for(Time first, Time last, int64_t jobs, const Settings& settings) {
  return Periods::over(first, last + Seconds(1), std::clamp<int64_t>(jobs / 100, 18, 60),
                       settings.timezone);
}

Json outcome_json(const Outcome& outcome) {
  return {{"jobs", outcome.advice.jobs},
          {"kills", outcome.advice.kills},
          {"kill_rate", figure(outcome.advice.kill_rate())},
          {"promised_kill_rate", figure(outcome.stated_risk / amount(outcome.stating_jobs))},
          {"median_error", figure(outcome.advice.median_error())},
          {"waste_share", figure(outcome.advice.slack())},
          {"request_waste_share", figure(outcome.request.slack())}};
}

Json scores_json(const Periods& periods, const Period& total, std::span<const Period> each,
                 const Settings& settings) {
  const auto if_any = [&](auto value) { return each.empty() ? Json() : figure(amount(value)); };
  const auto period_json = [&](const Period& period, int64_t first, int64_t end) {
    return Json{
        {"from", if_any(periods.start(first))},
        {"until", if_any(periods.start(end))},
        {"memory", outcome_json(period.memory)},
        {"time", outcome_json(period.time)},
        {"savings", period.savings ? savings_json(*period.savings, settings.prices) : Json()}};
  };
  Json list = Json::array();
  for (int64_t place = 0; place < periods.count; ++place) {
    list.push_back(period_json(each[place], place, place + 1));
  }
  return {{"computed_at", figure(amount(current_time()))},
          {"step_s", if_any(periods.step)},
          {"total", period_json(total, 0, periods.count)},
          {"periods", std::move(list)}};
}

/// Only a job that ran with the advised size shows what that does.
void add_submitted(const Job& job, const predict::Run& run, Target target,
                   std::optional<double> risk, std::optional<double> guess, Outcome& outcome) {
  const Advised& advised = job.advised;
  const bool is_time = target == Target::kTime;
  const auto grant = is_time ? amount(advised.time_limit) : amount(advised.memory);
  const auto asked =
      is_time ? amount(advised.original_time_limit) : amount(advised.original_memory);
  const bool took_advice = grant == asked ? risk.has_value() : advised.applied == 1;
  const bool killed = run.killed_for(target);
  if (!grant || !took_advice || !(killed || run.succeeded())) {
    return;
  }
  outcome.stated_risk += risk.value_or(0);
  outcome.stating_jobs += risk ? 1 : 0;
  predict::Score& score = outcome.advice;
  const double weight = is_time ? 1 : std::fmax(run.elapsed, 0);
  if (killed || !predict::can_score(run, target)) {
    ++score.jobs;
    score.kills += killed ? 1 : 0;
    score.waste += killed ? *grant * weight : 0;
    return;
  }
  // Slurm lets a job run a little past its limit, and that is no kill.
  const double use = run.need(target);
  score.add(std::max(*grant, use), guess.value_or(use), use, weight);
  if (!guess) {
    score.errors.pop_back();
  }
  if (asked) {
    outcome.request.add(*asked, *asked, use, weight);
  }
}

Result<Json> submitted_scores(const Call& call) {
  const JobFilter filter{.audience = call.caller.audience()};
  Time first = Time::max();
  Time last = Time::min();
  int64_t jobs = 0;
  TRY(call.store.advised(filter, [&](store::StoredJob&& stored) {
    if (const auto submit = stored.job.submit) {
      first = std::min(first, *submit);
      last = std::max(last, *submit);
      ++jobs;
    }
    return Status();
  }));
  const Periods periods = jobs > 0 ? periods_for(first, last, jobs, call.settings) : Periods();
  Period total{.savings = insight::Savings()};
  std::vector<Period> each(periods.count, total);
  TRY(call.store.advised(filter, [&](store::StoredJob&& stored) -> Status {
    const Job& job = stored.job;
    const predict::Run run = predict::run_of(job);
    TRY_ASSIGN(const store::Promise promise, store::promise_of(call.store.database(), stored.row));
    for (Period* period : {&total, job.submit ? &each[periods.place_of(*job.submit)] : nullptr}) {
      if (period != nullptr) {
        add_submitted(job, run, Target::kMemory, promise.memory_risk, amount(promise.memory),
                      period->memory);
        add_submitted(job, run, Target::kTime, promise.time_risk, amount(promise.time),
                      period->time);
        period->savings->add(job);
      }
    }
    return {};
  }));
  return scores_json(periods, total, each, call.settings);
}

Outcome outcome_of(const predict::Scorecard& card) {
  Outcome outcome{card.scores[0], card.took_part(1) ? card.scores[1] : predict::Score()};
  for (const predict::CalibrationBin& bin : card.calibration) {
    outcome.stated_risk += bin.stated;
    outcome.stating_jobs += bin.jobs;
  }
  return outcome;
}

Period period_of(const predict::Replay& replay) {
  return {outcome_of(replay.memory), outcome_of(replay.time)};
}

Result<Json> replayed_scores(std::span<const predict::Run> runs, const Settings& settings) {
  const auto scored = runs.subspan(predict::warm_up_for(std::ssize(runs)));
  if (scored.empty()) {
    return Json();
  }
  const auto time_of = [](const predict::Run& run) { return Time(to_seconds(run.ask.at)); };
  const Periods periods =
      periods_for(time_of(scored.front()), time_of(scored.back()), std::ssize(scored), settings);
  std::vector<predict::Replay> parts(periods.count);
  TRY_ASSIGN(const predict::Replay whole,
             predict::replay(
                 runs, settings.risk, [](auto&&...) { return Status(); },
                 [&](const predict::Run& run) { return &parts[periods.place_of(time_of(run))]; }));
  std::vector<Period> each;
  std::ranges::transform(parts, std::back_inserter(each), period_of);
  return scores_json(periods, period_of(whole), each, settings);
}

bool is_due(const store::StoredReplay& last, int64_t jobs, double risk) {
  const int64_t fresh = jobs - last.jobs;
  const Seconds age = current_time() - last.computed_at;
  const int64_t window = std::min<int64_t>(last.jobs, kReplayWindow);
  return std::abs(risk - last.risk) > 1e-8 || fresh > last.jobs ||
         (fresh > window / 4 && age >= kReplayRest) || (fresh > 0 && age >= kReplayAge);
}

}  // namespace

Status replay_if_due(store::Store& store, const Settings& settings) {
  TRY_ASSIGN(store::Transaction snapshot, store.snapshot());
  TRY_ASSIGN(const int64_t jobs, store.job_count());
  TRY_ASSIGN(const auto last, store::read_replay(store.database()));
  if (jobs == 0 || (last && !is_due(*last, jobs, settings.risk))) {
    return {};
  }
  TRY_ASSIGN(const std::vector<predict::Run> runs, latest_runs(store, kReplayWindow));
  TRY(snapshot.commit());
  TRY_ASSIGN(const Json scores, replayed_scores(runs, settings));
  return store::save_replay(store.database(),
                            {current_time(), jobs, settings.risk, compact(scores)});
}

Result<net::Response> model_route(const Call& call) {
  store::Database& database = call.store.database();
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const auto model, store::current_training(database));
  TRY_ASSIGN(const auto replay, store::read_replay(database));
  TRY_ASSIGN(Json submitted, submitted_scores(call));
  const Json replayed = Json::parse(replay ? replay->scores : "", nullptr, false);
  return json_response(compact({{"version", kJsonVersion},
                                {"target_risk", call.settings.risk},
                                {"currency", call.settings.prices.currency},
                                {"model", model ? Json{{"version", model->version},
                                                       {"trained_at", figure(amount(model->at))},
                                                       {"jobs", model->jobs}}
                                                : Json()},
                                {"replayed", replayed.is_object() ? replayed : Json()},
                                {"submitted", std::move(submitted)}}) +
                       '\n');
}

}  // namespace jobfit::service
