#include "predict/train.h"

#include <algorithm>
#include <future>

#include "base/hash.h"
#include "predict/advice.h"
#include "predict/boost.h"

namespace jobfit::predict {
namespace {

constexpr Boosting kNeedBoosting = {.trees = 90,
                                    .depth = 5,
                                    .learning_rate = 0.13,
                                    .shrinkage = 10,
                                    .least_leaf = 2,
                                    .monotone = true};
/// No grant hangs on the tail of this one.
constexpr Boosting kCpuBoosting = {.trees = 15,
                                   .depth = 5,
                                   .learning_rate = 0.3,
                                   .shrinkage = 10,
                                   .least_leaf = 2,
                                   .monotone = true};
constexpr Boosting kFailureBoosting = {.trees = 100,
                                       .depth = 5,
                                       .learning_rate = 0.06,
                                       .shrinkage = 10,
                                       .least_leaf = 2,
                                       .monotone = false};

constexpr size_t kMostFitted = 16000;
constexpr size_t kMostValidated = 2000;
constexpr size_t kLeastMeasured = 200;
constexpr ptrdiff_t kLeastFailures = 20;

/// Numbers in (0, 1) that depend only on the seed, on every machine.
class Dice {
 public:
  explicit Dice(int64_t seed) : state_(Hash().with(seed)) {}
  double roll() {
    state_ = state_.with(1);
    return (static_cast<double>(state_.value() >> 12) + 0.5) / 0x1p52;
  }

 private:
  Hash state_;
};

/// Jobs of one shape that were submitted within the same hour share this.
uint64_t burst_of(const Run* run) {
  return run->ask.keys.back() + static_cast<uint64_t>(run->ask.at / 3600);
}

/// The jobs that have ended, less those of bursts that are still under way: the first of a burst
/// to end are its shortest, and never its timeouts.
Runs settled(std::span<const Run> runs, double now) {
  std::unordered_map<uint64_t, int64_t> balance;
  for (const Run& run : runs) {
    balance[burst_of(&run)] += run.end < now ? 1 : run.start < now ? -10 : 0;
  }
  Runs ended;
  for (const Run& run : runs) {
    if (run.end < now && known(run.elapsed) && balance[burst_of(&run)] > 0) {
      ended.push_back(&run);
    }
  }
  return ended;
}

/// Draws up to `most` of the runs, and keeps their order. Recent ones are likelier, and so are
/// those of small bursts: a thousand elements of one array teach less than a thousand other jobs.
Runs draw(const Runs& runs, size_t most) {
  if (runs.size() <= most) {
    return runs;
  }
  std::unordered_map<uint64_t, double> bursts;
  for (const Run* run : runs) {
    ++bursts[burst_of(run)];
  }
  Dice dice(std::ssize(runs));
  std::vector<std::pair<double, const Run*>> lots;
  for (const Run* run : runs) {
    const double age = 1 - amount(std::ssize(lots)) / amount(std::ssize(runs));
    lots.emplace_back(-std::log(dice.roll()) * std::pow(bursts[burst_of(run)], 0.6) * (1 + 3 * age),
                      run);
  }
  std::ranges::sort(lots);
  Runs drawn;
  for (size_t place = 0; place < most; ++place) {
    drawn.push_back(lots[place].second);
  }
  std::ranges::sort(drawn);
  return drawn;
}

/// Calls `visit(run, neighbours, labels)` for each of `chosen`, with what was known at its
/// submission, and returns what is known of labels at `now`.
template <class Visit>
LabelTable revisit(std::span<const Run> runs, const Runs& chosen, double now, Visit visit) {
  Timeline timeline;
  LabelTable labels;
  const auto advance = [&](double to) {
    for (const Run* ended : timeline.advance(to)) {
      labels.learn(*ended);
    }
  };
  auto next = chosen.begin();
  for (const Run& run : runs) {
    advance(run.ask.at);
    if (next != chosen.end() && *next == &run) {
      visit(run, timeline.around(run.ask), labels);
      ++next;
    }
    timeline.submit(run);
  }
  advance(now);
  labels.trim();
  return labels;
}

/// Asks "did it need more than x?" at a few values of x. They are drawn without a look at the
/// answer, most of them from the upper tail of the first guess, where advice will lie.
void add_questions(const Features& features, double need, float weight, Dice& dice,
                   Examples& examples) {
  const Curve& guess = features.guess;
  constexpr int kQuestions = 6;
  for (int question = 0; question < kQuestions; ++question) {
    const double chance = question == 0
                              ? dice.roll()
                              : std::pow(0.002, (question - 1 + dice.roll()) / (kQuestions - 1));
    auto place = amount(
        std::ranges::partition_point(guess.above, [&](float above) { return above > chance; }) -
        guess.above.begin());
    // Mostly near, sometimes far: the guess may be wrong by any amount.
    place += (dice.roll() < 0.55 ? 1 : -1) * (std::pow(80, dice.roll()) - 1);
    const auto at = static_cast<size_t>(
        std::clamp(std::round(place), 0.0, amount(std::ssize(guess.values)) - 1));
    examples.add(features, at, guess.above[at], need > guess.values[at], weight);
  }
}

struct Material {
  std::array<Examples, kTargets> need;
  std::array<Examples, kTargets> failure;
  std::array<size_t, kTargets> measured{};
  std::array<size_t, kTargets> with_request{};
  std::array<size_t, kTargets> beyond_request{};

  void add(const Run& run, const Neighbours& neighbours, const LabelTable& labels, Dice& dice) {
    const bool to_limit = runs_to_limit(run.ask, neighbours);
    const auto weight =
        static_cast<float>(1 / std::sqrt(1 + amount(std::ssize(neighbours.active.back()))));
    for (const Target target : kAllTargets) {
      const size_t place = index_of(target);
      const double request = run.ask.request(target);
      if (!can_score(run, target) && (target == Target::kCpus || !known(request))) {
        continue;
      }
      const Features features = features_of(target, run.ask, neighbours, to_limit, labels);
      if (can_score(run, target)) {
        add_questions(features, run.need(target), weight, dice, need[place]);
        ++measured[place];
        with_request[place] += known(request) ? 1 : 0;
        beyond_request[place] += run.need(target) > run.limit(target) ? 1 : 0;
      }
      const auto ask_failure = [&](Target kind) {
        failure[index_of(kind)].add(features, features.place_of(request),
                                    features.failure_guess[index_of(kind)], failed_by(run, kind),
                                    weight);
      };
      // Under another limit than its own, a run shows what its request would have done only if it
      // stayed within that, or was killed beyond it.
      const bool tells =
          run.limit(target) == request ||
          (run.killed_for(target) ? run.limit(target) > request : !(run.need(target) > request));
      if (target != Target::kCpus && known(request) && tells) {
        ask_failure(target);
      }
      if (target == Target::kTime && known(request)) {
        ask_failure(Target::kCpus);
      }
    }
  }
};

Status fit_target(const Material& material, Target target, Model& model) {
  const size_t place = index_of(target);
  if (material.measured[place] >= kLeastMeasured) {
    TRY_ASSIGN(model.need[place],
               boost(material.need[place],
                     std::ranges::count(kLimits, target) > 0 ? kNeedBoosting : kCpuBoosting));
  }
  if (std::ranges::count(material.failure[place].answers, 1.0F) >= kLeastFailures) {
    TRY_ASSIGN(model.failure[place], boost(material.failure[place], kFailureBoosting));
  }
  model.enforced[place] =
      target != Target::kCpus && 50 * material.beyond_request[place] < material.with_request[place];
  return {};
}

Result<Model> fit(std::span<const Run> runs, const Runs& chosen, double now) {
  Material material;
  const bool with_traits =
      std::ranges::any_of(chosen, [](const Run* run) { return run->ask.traits != nullptr; });
  for (size_t place = 0; place < kTargets; ++place) {
    material.need[place].with_traits = material.failure[place].with_traits = with_traits;
  }
  Dice dice(0);
  Model model;
  model.labels =
      revisit(runs, chosen, now,
              [&](const Run& run, const Neighbours& neighbours, const LabelTable& labels) {
                material.add(run, neighbours, labels, dice);
              });
  std::vector<std::future<Status>> fits;
  fits.reserve(kTargets);
  for (const Target target : kAllTargets) {
    fits.push_back(std::async(std::launch::async,
                              [&, target] { return fit_target(material, target, model); }));
  }
  for (auto& pending : fits) {
    TRY(pending.get());
  }
  return model;
}

double log_loss(double chance, bool happened) {
  return -std::log(std::max(happened ? chance : 1 - chance, 1e-4));
}

/// The log loss of "did it need more than x?", summed over log x, and that of each failure.
double loss_of(const Run& run, const Outlook& outlook) {
  double loss = 0;
  for (const Target target : kAllTargets) {
    const Forecast& forecast = outlook.of(target);
    if (!is_of_gpu(target)) {
      const double failure =
          std::array{outlook.oom, outlook.timeout, outlook.other_failure}[index_of(target)];
      loss += log_loss(known(failure) ? failure : 0.02, failed_by(run, target));
    }
    if (!can_score(run, target)) {
      continue;
    }
    const double need = run.need(target);
    const Curve& curve = forecast.method == Method::kModel ? forecast.completed : forecast.need;
    // With no forecast, the request stands for one that is broad below it.
    loss +=
        forecast.method == Method::kNone ? 2 + std::fmax(std::log(forecast.request / need), 0) : 0;
    for (size_t i = 1; i < curve.size(); ++i) {
      loss +=
          (curve.logs[i] - curve.logs[i - 1]) * log_loss(curve.above[i], need > curve.values[i]);
    }
  }
  return loss;
}

}  // namespace

bool training_is_due(int64_t jobs_now, int64_t jobs_then) {
  return jobs_now >= kLeastHistory &&
         jobs_now - jobs_then >= std::clamp<int64_t>(jobs_then / 2, 200, 25'000);
}

Result<Training> train(std::span<const Run> runs, double now, const Model* current) {
  runs = runs.last(std::min(runs.size(), kTrainingWindow));
  const Runs finished = settled(runs, now);
  Training training{.finished_jobs = std::ssize(finished)};
  if (training.finished_jobs < kLeastHistory) {
    return training;
  }
  const auto cut =
      finished.end() - std::min<ptrdiff_t>(std::ssize(finished) / 8, 4 * kMostValidated);
  const Runs fitted = draw({finished.begin(), cut}, kMostFitted);
  const Runs latest = draw({cut, finished.end()}, kMostValidated);
  training.fitted_jobs = std::ssize(fitted);
  training.validation_jobs = std::ssize(latest);
  TRY_ASSIGN(Model model, fit(runs.first(*cut - runs.data()), fitted, (*cut)->ask.at));

  // Both are judged uncorrected, since the current model's correction has seen these jobs.
  std::optional<Model> rival = current != nullptr ? std::optional(*current) : std::nullopt;
  if (rival) {
    rival->calibration = {};
  }
  Model deployed = model;
  training.loss = training.current_loss = 0;
  deployed.labels = revisit(
      runs, latest, now, [&](const Run& run, const Neighbours& neighbours, const LabelTable&) {
        const Outlook outlook = foresee(run.ask, neighbours, &model);
        training.loss += loss_of(run, outlook) / amount(training.validation_jobs);
        training.current_loss +=
            loss_of(run, foresee(run.ask, neighbours, rival ? &*rival : nullptr)) /
            amount(training.validation_jobs);
        learn(lessons_from(run, outlook, deployed), deployed);
      });
  // What has been learned online outweighs one validation.
  for (const Target target : kLimits) {
    if (const size_t place = limit_index(target);
        current != nullptr && !current->need[index_of(target)].empty()) {
      deployed.calibration[place] = current->calibration[place];
    }
  }
  training.model = std::move(deployed);
  return training;
}

}  // namespace jobfit::predict
