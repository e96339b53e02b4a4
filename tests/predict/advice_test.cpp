#include <gmock/gmock.h>

#include <algorithm>

#include "predict/boost.h"
#include "predict/grants.h"
#include "predict/replay.h"
#include "predict/train.h"
#include "support/workload.h"

namespace jobfit::predict {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

constexpr double kGigabyte = kGiB;
constexpr int kWorkloadJobs = 1200;
constexpr double kLater = 300;

std::vector<predict::Run> runs_of(const std::vector<Job>& jobs) {
  std::vector<predict::Run> runs;
  std::ranges::transform(jobs, std::back_inserter(runs), run_of);
  return runs;
}

const Model& fitted_model() {
  static const Model kModel = *train(runs_of(made_up_workload(kWorkloadJobs)), 2e9, nullptr)->model;
  return kModel;
}

struct Advised {
  Sizing memory;
  Sizing time;
  double other_failure;
  bool to_limit;
};

Advised advise(const std::vector<Job>& history, const Job& job, const Model* model,
               double risk = 0.02) {
  const std::vector<predict::Run> runs = runs_of(history);
  const Ask ask = run_of(job).ask;
  Timeline timeline;
  for (const predict::Run& run : runs) {
    timeline.submit(run);
  }
  timeline.advance(ask.at);
  Outlook outlook = foresee(ask, timeline.around(ask), model);
  const Advice advice = decide(outlook, risk, model);
  return {advice.of(Target::kMemory), advice.of(Target::kTime), outlook.other_failure,
          outlook.to_limit};
}

Job align(double hour, double gigabytes = 1, int64_t seconds = 1200) {
  return completed_job("u1", "align", hour, gigabytes, seconds);
}

Job timed_out(const std::string& name, double hour) {
  Job job = completed_job("u1", name, hour, 1, 36010);
  job.state = State::kTimeout;
  return job;
}

/// What holds for the history rule must hold for a model too. Each test runs in a process of its
/// own and a fit takes seconds, so one test holds several checks.
class BothMethods : public testing::TestWithParam<Method> {
 protected:
  std::vector<Job> history = made_up_workload(kWorkloadJobs);
  const Model* model = GetParam() == Method::kModel ? &fitted_model() : nullptr;
};

TEST_P(BothMethods, SizeARepeatedJobAndLeaveAnUnknownUserAlone) {
  const Advised advised = advise(history, align(kLater), model);
  EXPECT_EQ(advised.memory.method, GetParam());
  EXPECT_NEAR(advised.memory.typical / kGigabyte, 1, 0.1);
  EXPECT_THAT(advised.memory.recommended / kGigabyte, AllOf(Ge(1.1), Le(2)));
  EXPECT_THAT(advised.time.recommended, AllOf(Ge(1400), Le(3000)));
  EXPECT_EQ(std::fmod(advised.time.recommended, 60), 0);
  EXPECT_LT(advised.memory.request_risk, 0.01);
  EXPECT_LT(advised.other_failure, 0.05);
  EXPECT_GT(advise(history, completed_job("u3", "crash", kLater, 1, 1), model).other_failure, 0.2);

  for (const double risk : {0.001, 0.005, 0.02, 0.1}) {
    const Advised at = advise(history, align(kLater), model, risk);
    EXPECT_LE(at.memory.risk, 5 * risk);
    EXPECT_LE(at.time.risk, 5 * risk);
    EXPECT_LE(at.memory.recommended, 16 * kGigabyte);
  }
  EXPECT_GT(advise(history, align(kLater), model, 0.005).time.recommended,
            advise(history, align(kLater), model, 0.1).time.recommended);

  const Advised stranger = advise(history, completed_job("new", "align", kLater, 1, 1), model);
  EXPECT_EQ(stranger.memory.recommended, 16 * kGigabyte);
  EXPECT_FALSE(known(stranger.memory.risk));
}

TEST_P(BothMethods, TakeAKillAsALowerBoundUnlessItIsMeant) {
  Job small = align(kLater + 1);
  small.request.memory = Bytes(kGiB / 2);
  const Sizing short_request = advise(history, small, model).memory;
  EXPECT_GT(short_request.request_risk, 0.9);
  EXPECT_GT(short_request.recommended, 1.1 * kGigabyte);

  Job stopped = align(kLater - 1, 6);
  stopped.state = State::kCancelled;
  std::vector<Job> with_stopped = history;
  with_stopped.push_back(stopped);
  EXPECT_GT(advise(with_stopped, align(kLater), model, 0.005).memory.recommended, 6 * kGigabyte);

  // The accounted peak of a killed job is no measure of its need.
  Job killed = align(kLater, 0.2);
  killed.state = State::kOutOfMemory;
  history.push_back(killed);
  Job next = align(kLater);
  next.submit = *killed.end + Seconds(1);
  const Sizing after_oom = advise(history, next, model).memory;
  EXPECT_GT(after_oom.request_risk, 0.5);
  EXPECT_THAT(after_oom.recommended / kGigabyte, AllOf(Ge(24), Le(48)));

  history.push_back(timed_out("align", kLater + 10));
  EXPECT_GT(advise(history, align(kLater + 30), model).time.recommended, 1.4 * 36000);

  for (int day = 0; day < 6; ++day) {
    history.push_back(timed_out("notebook", kLater + 40 + 24 * day));
  }
  const Advised notebook = advise(history, timed_out("notebook", kLater + 200), model);
  EXPECT_TRUE(notebook.to_limit);
  EXPECT_EQ(notebook.time.recommended, 36000);
  EXPECT_EQ(notebook.time.request_risk, 0);
  EXPECT_LT(notebook.memory.recommended, 2 * kGigabyte);

  // Workers overlap, and are no sign that the user's other jobs will time out.
  for (int hour = 0; hour < 60; ++hour) {
    history.push_back(timed_out("worker", kLater + 200 + hour));
  }
  EXPECT_TRUE(advise(history, timed_out("worker", kLater + 300), model).to_limit);
  Job longer = completed_job("u1", "count", kLater + 300, 1, 1);
  longer.request.time_limit = Seconds(360000);
  const Sizing unmoved = advise(history, longer, model).time;
  EXPECT_LT(unmoved.request_risk, 0.01);
  EXPECT_LT(unmoved.recommended, 3000);
  EXPECT_LE(advise(history, completed_job("u1", "new", kLater + 300, 1, 1), model).time.recommended,
            36000);
}

TEST_P(BothMethods, RecoverWhenTheNeedDoubles) {
  int kills = 0;
  for (int i = 0; i < 40; ++i) {
    const Job job = align(kLater + i, 2 + 0.02 * (i % 5));
    const double grant = advise(history, job, model).memory.recommended;
    kills += grant < amount(*job.usage.peak_memory) ? 1 : 0;
    history.push_back(job);
  }
  EXPECT_THAT(kills, AllOf(Ge(1), Le(3)));
  EXPECT_THAT(advise(history, align(kLater + 41), model).memory.recommended / kGigabyte,
              AllOf(Ge(2.08), Le(3)));
}

INSTANTIATE_TEST_SUITE_P(Advice, BothMethods, testing::Values(Method::kRule, Method::kModel),
                         [](const auto& test) {
                           return test.param == Method::kRule ? "Rule" : "Model";
                         });

TEST(Advice, AnArrayThatAllTimedOutIsAMistakeNotAHabit) {
  std::vector<Job> history(20, timed_out("scan", 0));
  for (int element = 0; Job & job : history) {
    job.id = "7_" + std::to_string(element++);
  }
  const Advised advised = advise(history, timed_out("scan", 20), nullptr);
  EXPECT_FALSE(advised.to_limit);
  EXPECT_GT(advised.time.recommended, 36000);
}

TEST(Advice, OneKillRaisesAdviceLessThanThreeTimes) {
  const Advised advised = advise({timed_out("scan", 0)}, timed_out("scan", 20), nullptr);
  EXPECT_THAT(advised.time.recommended / 36000, AllOf(Ge(2), Le(3)));
}

TEST(Advice, ShortAccountedRunsGetAWiderMargin) {
  const auto grant = [](int64_t seconds) {
    std::vector<Job> history;
    for (int hour = 0; hour < 20; ++hour) {
      history.emplace_back(align(hour, 2, seconds)).usage.memory_source = Source::kAccounting;
    }
    return advise(history, align(30), nullptr).memory.recommended / kGigabyte;
  };
  EXPECT_THAT(grant(3000), AllOf(Ge(2.05), Le(2.4)));
  EXPECT_THAT(grant(10), AllOf(Ge(2.8), Le(3.3)));
}

std::vector<std::array<double, 4>> replayed(const std::vector<Job>& jobs,
                                            Replay* result = nullptr) {
  std::vector<std::array<double, 4>> rows;
  const auto done = replay(
      runs_of(jobs), 0.02, [&](const predict::Run&, const Outlook& outlook, const Advice& advice) {
        rows.push_back(
            {advice.of(Target::kMemory).recommended, advice.of(Target::kTime).recommended,
             std::fmax(advice.of(Target::kTime).typical, 0), std::fmax(outlook.timeout, 0)});
        return Status();
      });
  if (result != nullptr) {
    *result = *done;
  }
  return rows;
}

TEST(Replay, HoldsTheRiskAndUsesOnlyWhatWasKnownAtEachSubmission) {
  constexpr int kCut = 900;
  std::vector<Job> jobs = made_up_workload(1000);
  Replay result;
  const auto before = replayed(jobs, &result);
  EXPECT_GE(result.models, 1);
  for (const Scorecard* card : {&result.memory, &result.time}) {
    EXPECT_LT(card->scores[0].kill_rate(), 0.03);
    EXPECT_LT(card->scores[0].waste, card->scores[1].waste / 8);
  }

  for (Job& job : jobs) {
    if (job.end >= jobs[kCut].submit) {
      job.state = State::kTimeout;
      job.usage.peak_memory = Bytes(15 * kGiB);
      job.elapsed = *job.elapsed + Seconds(5000);
      job.end = *job.start + *job.elapsed;
    }
  }
  const auto after = replayed(jobs);
  EXPECT_TRUE(std::equal(before.begin(), before.begin() + kCut + 1, after.begin()));
  EXPECT_NE(before.back(), after.back());
}

TEST(Score, CountsKilledAttemptsAndTheirRetries) {
  Score score;
  score.add(10, 8, 8, 2);    // 2 unused, for 2 seconds.
  score.add(10, 10, 25, 1);  // 10 and 20 are killed; 40 leaves 15.
  EXPECT_EQ(score.waste, 4 + 45);
  EXPECT_EQ(score.kill_rate(), 0.5);
  EXPECT_DOUBLE_EQ(score.slack(), 49.0 / (49 + 41));
}

TEST(Model, IsStoredWholeAndRefusedWhenDamaged) {
  const std::string bytes = fitted_model().bytes();
  const auto loaded = Model::from_bytes(bytes);
  ASSERT_TRUE(loaded.ok());
  EXPECT_EQ(loaded->bytes(), bytes);
  const auto history = made_up_workload(kWorkloadJobs);
  EXPECT_EQ(advise(history, align(kLater), &*loaded).time.risk,
            advise(history, align(kLater), &fitted_model()).time.risk);
  for (size_t place = 0; place < bytes.size(); place += 997) {
    std::string damaged = bytes;
    damaged[place] ^= 0x10;
    EXPECT_FALSE(Model::from_bytes(damaged).ok()) << place;
    EXPECT_FALSE(Model::from_bytes(bytes.substr(0, place)).ok()) << place;
  }
}

TEST(Forest, LearnsEachGroupOfFeaturesAndAnswersAlikeForOneValueOrAll) {
  Features features{.guess = Curve::over(Target::kTime, 3600, kUnknown)};
  const size_t size = features.guess.size();
  const auto describe = [&](int job) {
    features.fixed = {job % 3 == 0 ? NAN : static_cast<float>(job % 3)};
    features.anchors = {std::log(job % 2 == 0 ? 100.0F : 400.0F)};
    features.tables.assign(size, NAN);
    // A job needs its anchor, or three times that if its fixed feature is missing.
    return (job % 2 == 0 ? 100 : 400) * (job % 3 == 0 ? 3 : 1);
  };
  Examples examples;
  for (int job = 0; job < 60; ++job) {
    const double need = describe(job);
    for (size_t place = 0; place < size; ++place) {
      examples.add(features, place, 0.5F, need > features.guess.values[place], 1);
    }
  }
  const Forest forest = *boost(examples, {.trees = 60,
                                          .depth = 4,
                                          .learning_rate = 0.5,
                                          .shrinkage = 1,
                                          .least_leaf = 0.1,
                                          .monotone = true});
  for (int job = 0; job < 6; ++job) {
    const double need = describe(job);
    const auto margins = forest.margins(features, 0, size);
    for (size_t place = 0; place < size; ++place) {
      EXPECT_NEAR(margins[place], forest.margins(features, place, 1)[0], 1e-4);
      if (const double ratio = features.guess.values[place] / need; ratio < 0.7 || ratio > 1.4) {
        EXPECT_EQ(margins[place] > 0, ratio < 1) << job << " " << place;
      }
    }
  }
}

TEST(Calibration, FindsThePriceThatKillsTheShareAskedFor) {
  Calibration calibration;
  // One job in ten needs a price above e^18, and one in fifty above e^19.6.
  for (int job = 0; job < 5000; ++job) {
    Lesson lesson;
    const double critical = std::exp(job * 37 % 1000 / 50.0);
    for (size_t level = 0; level < kRiskLevels.size(); ++level) {
      const bool killed = calibration.price(kRiskLevels[level]) < critical;
      lesson.levels[level] = {critical, 0.01F, killed};
    }
    calibration.learn(lesson);
  }
  EXPECT_NEAR(std::log(calibration.price(0.1)), 18, 0.4);
  EXPECT_NEAR(std::log(calibration.price(0.02)), 19.6, 0.3);
  // Chances stated as 1% came true about 7% of the time.
  std::vector<float> chances = {0.9F, 0.01F, 0};
  calibration.correct(chances);
  EXPECT_NEAR(chances[0], 0.9, 1e-6);
  EXPECT_NEAR(chances[1], 0.07, 0.015);
  EXPECT_EQ(chances[2], 0);
}

}  // namespace
}  // namespace jobfit::predict
