#include "predict/law.h"

#include <gmock/gmock.h>

#include <deque>
#include <functional>

#include "predict/advice.h"
#include "predict/explain.h"
#include "support/workload.h"

namespace jobfit::predict {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Traits fold(std::optional<double> input, double batch = 32) {
  return {.programs = {"fold"}, .figures = {{Traits::kInput, input}, {"fold --batch", batch}}};
}

struct AdvisedByLaw {
  Outlook outlook;
  Advice advice;
  std::string evidence;

  [[nodiscard]] const Sizing& memory() const { return advice.of(Target::kMemory); }
  [[nodiscard]] const Sizing& time() const { return advice.of(Target::kTime); }
};

class Learning : public testing::Test {
 protected:
  Job& add(const Traits& traits, double gigabytes, double seconds, const std::string& user = "u") {
    Job& job = jobs_.emplace_back(
        completed_job(user, "job of " + user, 20.0 * amount(std::ssize(jobs_)),
                      gigabytes * jitter(0.01), std::llround(seconds * jitter(0.03))));
    set_traits(traits, job.request);
    return job;
  }
  /// Memory is 0.5G and a thousandth of a G for each input megabyte; time is input over batch.
  void add_runs(const std::string& user = "u") {
    for (int run = 0; run < 16; ++run) {
      const double megabytes = 100 * std::pow(10, (run * 7 % 16) / 15.0);
      const double batch = 16 << (run % 3);
      add(fold(megabytes * kMiB, batch), 0.5 + megabytes / 1000, 100 * megabytes / batch, user);
    }
  }

  AdvisedByLaw advise(const Traits& traits, const std::string& user = "u",
                      const std::vector<Element>& elements = {}) {
    runs_.clear();
    std::ranges::transform(jobs_, std::back_inserter(runs_), run_of);
    Timeline timeline;
    for (const predict::Run& run : runs_) {
      timeline.submit(run);
    }
    Job job = completed_job(user, "job of " + user, 1e5, 1, 1);
    set_traits(traits, job.request);
    const Ask ask = run_of(job).ask;
    timeline.advance(ask.at);
    AdvisedByLaw advised{foresee(ask, timeline.around(ask), nullptr, elements)};
    advised.advice = decide(advised.outlook, kDefaultRisk, nullptr);
    advised.evidence = testing::PrintToString(
        explain(job.request, advised.outlook, advised.advice, kDefaultRisk).evidence);
    return advised;
  }

 private:
  double jitter(double width) { return 1 + width * (static_cast<double>(random_()) / 0x1p31 - 1); }

  std::mt19937 random_{1};
  std::deque<Job> jobs_;
  std::vector<predict::Run> runs_;
};

TEST(Traits, KeepTheirMeaningAsText) {
  Traits traits = fold(std::nullopt, 0.1);
  traits.marks = {"fold mode=fast"};
  traits.own_code = true;
  traits.code = 0xfedcba9876543210;
  EXPECT_EQ(traits_text(traits),
            "1;p:fold;n:fold --batch=0.1;n:input=?;m:fold mode=fast;c:fedcba9876543210");
  EXPECT_EQ(parse_traits(traits_text(traits) + ";z:later"), traits);
  EXPECT_EQ(parse_traits("2;p:fold"), Traits());
  EXPECT_EQ(parse_traits(traits_text({.programs = {"a;p:b\n"}})).programs.size(), 1);
  // Stores hold it.
  EXPECT_EQ(fold(1).key("u"), 3379762140326880695U);
}

TEST_F(Learning, NeedFollowsInputAndParameters) {
  add_runs();
  const AdvisedByLaw advised = advise(fold(400.0 * kMiB, 24));
  EXPECT_NEAR(advised.memory().typical / (0.9 * kGiB), 1, 0.03);
  EXPECT_NEAR(advised.time().typical / (100 * 400 / 24.0), 1, 0.05);
  EXPECT_LT(advised.memory().recommended, 1.2 * kGiB);
  EXPECT_THAT(advised.evidence,
              AllOf(HasSubstr("follows input, 'fold --batch'"), Not(HasSubstr("wider"))));
}

TEST_F(Learning, ALargerInputThanAnyGetsAWiderMargin) {
  add_runs();
  const AdvisedByLaw within = advise(fold(500.0 * kMiB));
  const AdvisedByLaw beyond = advise(fold(4100.0 * kMiB));
  EXPECT_NEAR(beyond.memory().typical / (4.6 * kGiB), 1, 0.15);
  EXPECT_GT(beyond.memory().recommended, 4.6 * kGiB);
  EXPECT_GT(beyond.time().recommended / beyond.time().typical,
            1.3 * within.time().recommended / within.time().typical);
  EXPECT_THAT(beyond.evidence, HasSubstr("input is 4.1 times the largest seen"));
}

TEST_F(Learning, WhatNeverVariedMayBeWhatNeedFollows) {
  for (int run = 0; run < 20; ++run) {
    add(fold(kGiB), 1, 1000);
  }
  EXPECT_LT(advise(fold(kGiB)).memory().recommended, 1.15 * kGiB);
  for (const Traits& doubled : {fold(kGiB, 64), fold(2.0 * kGiB)}) {
    const AdvisedByLaw advised = advise(doubled);
    EXPECT_GT(advised.memory().recommended, 2.0 * kGiB);
    EXPECT_GT(advised.time().recommended, 2000);
  }
  EXPECT_GT(advise(fold(10.0 * kGiB)).memory().recommended, 10.0 * kGiB);
}

TEST_F(Learning, ANewLoopOrSettingIsNotPassedOver) {
  for (int run = 0; run < 6; ++run) {
    add(fold(kGiB), 1, 100);
  }
  Traits looped = fold(kGiB);
  looped.figures["fold runs"] = 100;
  EXPECT_NEAR(advise(looped).time().typical / 10'000, 1, 0.05);
  EXPECT_LT(advise(looped).memory().recommended, 1.5 * kGiB);
  looped.figures[Traits::kInput] = 100.0 * kGiB;
  EXPECT_NEAR(advise(looped).time().typical / 10'000, 1, 0.05);
  Traits longer = fold(kGiB);
  longer.figures["fold --steps"] = 1e6;
  EXPECT_GT(advise(longer).time().recommended, 500);
  EXPECT_THAT(advise(longer).evidence, HasSubstr("none of them set 'fold --steps'"));
}

TEST_F(Learning, AProgramsNameAloneDoesNotTieAJobToOneStrangersRuns) {
  const Traits solver{.programs = {"solver"}};
  for (const char* user : {"a", "b", "c"}) {
    EXPECT_EQ(advise(solver, "new").memory().method, Method::kNone);
    for (int run = 0; run < 3; ++run) {
      add(solver, 1, 100, user);
    }
  }
  EXPECT_EQ(advise(solver, "new").memory().method, Method::kProgram);
}

TEST_F(Learning, ANewUserIsServedAndShownNothingOfOthers) {
  add_runs("other");
  Traits private_one = fold(300.0 * kMiB);
  private_one.marks = {"fold patient=smith"};
  add(private_one, 3, 900, "other");
  const AdvisedByLaw advised = advise(fold(400.0 * kMiB), "new");
  EXPECT_NEAR(advised.memory().typical / (0.9 * kGiB), 1, 0.05);
  EXPECT_THAT(advised.evidence, AllOf(HasSubstr("17 runs of 'fold' (none yours)"),
                                      Not(HasSubstr("other")), Not(HasSubstr("smith"))));
}

TEST_F(Learning, OwnCodeIsSharedOnlyWhereItIsTheSame) {
  const auto train = [](uint64_t code) { return Traits{{"python train.py"}, true, code}; };
  for (int run = 0; run < 5; ++run) {
    add(train(7), 1, 1000);
    add(train(0), 1, 1000, "unread");
  }
  EXPECT_EQ(advise(train(7), "new").memory().method, Method::kProgram);
  EXPECT_EQ(advise(train(8), "new").memory().method, Method::kNone);
  EXPECT_EQ(advise(train(0), "new").memory().method, Method::kNone);
  EXPECT_NE(advise(train(8)).memory().method, Method::kNone);
}

TEST_F(Learning, AnUnknownInputFallsBackToHistory) {
  add_runs();
  const AdvisedByLaw advised = advise(fold(std::nullopt));
  EXPECT_EQ(advised.memory().method, Method::kRule);
  EXPECT_GT(advised.memory().recommended, 1.5 * kGiB);
}

TEST_F(Learning, AJobOfTheSameNameAndOtherProgramsIsNoEvidence) {
  add_runs();
  EXPECT_EQ(advise({.programs = {"unfold"}}).memory().method, Method::kNone);
}

TEST_F(Learning, AKillBindsItsOwnInputAndNotASmallOne) {
  add_runs();
  Job& killed = add(fold(3000.0 * kMiB), 8, 100);
  killed.state = State::kOutOfMemory;
  killed.request.memory = Bytes(8 * kGiB);
  EXPECT_GT(advise(fold(3000.0 * kMiB)).memory().recommended, 9.0 * kGiB);
  EXPECT_LT(advise(fold(200.0 * kMiB)).memory().recommended, 1.2 * kGiB);
}

TEST_F(Learning, AnArrayIsSizedForItsLargestElementOfEachResource) {
  add_runs();
  std::vector<Element> elements(50, {0, fold(100.0 * kMiB)});
  elements.push_back({1, fold(900.0 * kMiB, 64)});
  elements.push_back({2, fold(600.0 * kMiB, 16)});
  const AdvisedByLaw advised = advise(elements[50].traits, "u", elements);
  EXPECT_NEAR(advised.memory().typical / (1.4 * kGiB), 1, 0.03);
  EXPECT_NEAR(advised.time().typical / 3750, 1, 0.05);
  const double kills = 52 * mean_element_risk(advised.outlook, advised.advice);
  EXPECT_GT(kills, advised.time().risk);
  EXPECT_LT(kills, 0.1);
}

TEST_F(Learning, OddFiguresGiveFiniteAdvice) {
  for (const double figure : {0.0, -1.0, 1e300, 1e-300, 5.0}) {
    add(fold(std::abs(figure), figure), 1, 100);
  }
  for (const double figure : {0.0, -1e308, 1e308}) {
    const AdvisedByLaw advised = advise(fold(0, figure));
    EXPECT_TRUE(std::isfinite(advised.memory().recommended + advised.time().recommended));
    EXPECT_TRUE(known(advised.memory().risk + advised.time().risk));
  }
}

TEST_F(Learning, AScriptReadWithoutItsFilesIsNotTakenToHaveANewInput) {
  const Traits read = {.programs = {"python fit.py"}, .own_code = true, .code = 7};
  const Traits unread = {
      .programs = read.programs, .own_code = true, .figures = {{Traits::kInput, std::nullopt}}};
  for (const Traits& traits : {read, read, read, unread}) {
    add(traits, 1, 600);
  }
  EXPECT_LT(advise(unread).memory().recommended, 2 * advise(read).memory().recommended);
}

}  // namespace
}  // namespace jobfit::predict
