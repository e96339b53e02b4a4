#include "service/train.h"

#include <algorithm>

#include "base/calendar.h"
#include "job/task.h"
#include "predict/advice.h"
#include "service/neighbours.h"

namespace jobfit::service {
namespace {

/// Bounds the work that one import does for calibration. It takes the latest jobs.
constexpr int64_t kMostLessons = 2000;

}  // namespace

Result<std::vector<predict::Run>> latest_runs(store::Store& store, size_t most) {
  std::vector<std::pair<std::optional<Time>, int64_t>> order;
  TRY(store.scan({}, [&](const JobSummary& job) {
    if (!is_engine(job.cluster)) {
      order.emplace_back(job.date, job.row);
    }
  }));
  std::ranges::sort(order);
  std::vector<predict::Run> runs;
  for (const auto& [date, row] : std::span(order).last(std::min(order.size(), most))) {
    TRY_ASSIGN(const Job job, store.job_at(row));
    if (auto run = predict::dated_run_of(job)) {
      runs.push_back(*std::move(run));
    }
  }
  return runs;
}

Result<CurrentModel> load_model(store::Store& store) {
  CurrentModel current;
  TRY_ASSIGN(const int64_t jobs, store.job_count());
  auto stored = store::current_model(store.database());
  const auto jobs_then = store::jobs_at_last_training(store.database());
  if (!stored.ok() || !jobs_then.ok()) {
    current.fault =
        (stored.ok() ? jobs_then.error() : stored.error()).within("no model can be read").message;
    return current;
  }
  current.stored = *std::move(stored);
  current.due = predict::training_is_due(jobs, *jobs_then);
  if (current.stored) {
    auto model = predict::Model::from_bytes(current.stored->bytes);
    if (model.ok()) {
      current.model = *std::move(model);
    } else {
      current.fault = fmt::format("model {} cannot be used: {}", current.stored->version,
                                  model.error().message);
      current.due = true;
    }
  }
  return current;
}

Result<Trained> train(store::Store& store, bool only_if_due) {
  TRY_ASSIGN(store::Transaction snapshot, store.snapshot());
  TRY_ASSIGN(const CurrentModel current, load_model(store));
  Trained trained;
  if (current.model) {
    trained.version = trained.previous_version = current.stored->version;
  }
  if (only_if_due && !current.due) {
    return trained;
  }
  TRY_ASSIGN(const int64_t jobs, store.job_count());
  TRY_ASSIGN(const auto runs, latest_runs(store, predict::kTrainingWindow));
  // The fit holds no lock, so imports and advice go on meanwhile.
  TRY(snapshot.commit());
  double last_end = 0;
  for (const predict::Run& run : runs) {
    last_end = std::fmax(last_end, run.end);
  }
  TRY_ASSIGN(trained.training, predict::train(runs, last_end + 1, current.get()));
  if (!trained.training.model) {
    trained.outcome = Trained::Outcome::kTooLittleHistory;
    return trained;
  }
  const bool accepted = trained.training.no_worse();
  TRY_ASSIGN(const int64_t version,
             store::add_model(store.database(), current_time(), jobs, Time(to_seconds(last_end)),
                              accepted ? trained.training.model->bytes() : ""));
  trained.outcome = accepted ? Trained::Outcome::kAccepted : Trained::Outcome::kRejected;
  trained.version = accepted ? version : trained.version;
  return trained;
}

Result<bool> learn_from_new_jobs(store::Store& store) {
  TRY_ASSIGN(CurrentModel current, load_model(store));
  if (!current.model) {
    return current.due;
  }
  std::vector<predict::Run> ended;
  TRY(store.ended_after(current.stored->learned_until, kMostLessons,
                        [&](store::StoredJob&& stored) {
                          if (!is_engine(stored.job.cluster)) {
                            ended.push_back(predict::run_of(stored.job));
                          }
                          return Status();
                        }));
  predict::Model& model = *current.model;
  StoredHistory history(store);
  for (const predict::Run& run : ended) {
    TRY_ASSIGN(const predict::Neighbours neighbours, history.around(run.ask));
    const predict::Outlook outlook = predict::foresee(run.ask, neighbours, &model);
    predict::learn(predict::lessons_from(run, outlook, model), model);
  }
  if (!ended.empty()) {
    TRY(store::update_model(store.database(), *current.stored, Time(to_seconds(ended.back().end)),
                            model.bytes()));
  }
  return current.due;
}

}  // namespace jobfit::service
