#include "predict/replay.h"

#include <map>

#include "predict/train.h"

namespace jobfit::predict {
namespace {

/// Keeps a model as production does: trained when due, and calibrated as each job ends.
class Learner {
 public:
  [[nodiscard]] const Model* model() const { return model_ ? &*model_ : nullptr; }

  /// `past` are the jobs submitted so far, and `ended` those that have ended since the last call.
  Status catch_up(std::span<const Run> past, const Runs& ended, double now, Replay& replay) {
    for (const Run* run : ended) {
      if (const auto held = waiting_.extract(run)) {
        learn(held.mapped(), *model_);
      }
    }
    if (training_is_due(std::ssize(past), jobs_at_training_)) {
      jobs_at_training_ = std::ssize(past);
      TRY_ASSIGN(Training training, train(past, now, model()));
      replay.fits += training.model ? 1 : 0;
      if (training.no_worse()) {
        model_ = std::move(training.model);
        ++replay.models;
      }
    }
    return {};
  }

  /// The lesson is drawn now, while the outlook is at hand, and held back until the job has ended.
  void expect(const Run& run, const Outlook& outlook) {
    if (model_) {
      waiting_.emplace(&run, lessons_from(run, outlook, *model_));
    }
  }

 private:
  std::optional<Model> model_;
  int64_t jobs_at_training_ = 0;
  std::map<const Run*, Lessons> waiting_;
};

}  // namespace

Result<Replay> replay(std::span<const Run> runs, double risk, const AdviceVisitor& visit,
                      const std::function<Replay*(const Run&)>& part_of) {
  Replay result{.jobs = std::ssize(runs), .warm_up_jobs = warm_up_for(std::ssize(runs))};
  const std::array<std::pair<Target, Scorecard Replay::*>, 3> cards = {
      {{Target::kMemory, &Replay::memory},
       {Target::kTime, &Replay::time},
       {Target::kGpuMemory, &Replay::gpu_memory}}};
  std::array<double, kTargets> most_used{};
  for (const Run& run : runs) {
    for (const auto& [target, card] : cards) {
      double& most = most_used[index_of(target)];
      most = can_score(run, target) ? std::max(most, run.use(target)) : most;
    }
  }
  Timeline timeline;
  Learner learner;
  for (const Run& run : runs) {
    TRY(learner.catch_up(runs.first(&run - runs.data()), timeline.advance(run.ask.at), run.ask.at,
                         result));
    const Neighbours neighbours = timeline.around(run.ask);
    Outlook outlook = foresee(run.ask, neighbours, learner.model());
    const Advice advice = decide(outlook, risk, learner.model());
    learner.expect(run, outlook);
    timeline.submit(run);
    TRY(visit(run, outlook, advice));
    for (const auto& [target, card] : cards) {
      if (&run - runs.data() >= result.warm_up_jobs && can_score(run, target)) {
        for (Replay* into : {&result, part_of ? part_of(run) : nullptr}) {
          if (into != nullptr) {
            (into->*card)
                .add(target, run, neighbours, outlook, advice.of(target),
                     most_used[index_of(target)]);
          }
        }
      }
    }
  }
  return result;
}

}  // namespace jobfit::predict
