#include <gmock/gmock.h>

#include "store/store.h"
#include "support/jobs.h"
#include "support/program.h"
#include "support/workload.h"

namespace jobfit {
namespace {

using testing::HasSubstr;

class Train : public testing::Test {
 protected:
  Train() { jobfit.environment["JOBFIT_DB"] = jobfit.path("store.db"); }

  nlohmann::json advise() {
    return jobfit.json({"advise", "--user", "u1", "-J", "align", "-c4", "--mem=16G", "-t",
                        "10:00:00", "--wrap", "true"});
  }

  store::Store open() {
    return *store::Store::open(jobfit.path("store.db"), store::Store::IfAbsent::kCreate);
  }

  Program jobfit;
  std::vector<Job> jobs = made_up_workload(1300);
};

TEST_F(Train, WithLittleHistoryTheRuleAdvisesAndSaysSo) {
  jobfit.import(csv_of(std::span(jobs).first(300)));
  EXPECT_EQ(jobfit.json({"train"})["outcome"], "too_little_history");
  const auto advice = advise();
  EXPECT_EQ(advice["memory"]["method"], "rule");
  EXPECT_EQ(advice["model_version"], nullptr);
  EXPECT_THAT(advice["evidence"].dump(), HasSubstr("history rule"));
}

TEST_F(Train, AModelIsFittedKeptCalibratedAndReplacedWhenDamaged) {
  EXPECT_THAT(jobfit.run({"import", "-"}, csv_of(std::span(jobs).first(1200))).err,
              HasSubstr("run jobfit train"));
  const auto trained = jobfit.json({"train", "--if-due"});
  ASSERT_EQ(trained["outcome"], "accepted");
  EXPECT_LT(trained["loss"].get<double>(), trained["previous_loss"]);
  EXPECT_EQ(jobfit.json({"train", "--if-due"})["outcome"], "not_due");
  auto advice = advise();
  EXPECT_EQ(advice["model_version"], 1);
  EXPECT_EQ(advice["cpus"]["method"], "model");
  EXPECT_NEAR(advice["cpus"]["p50"].get<double>(), 3, 0.3);
  EXPECT_EQ(advice["cpus"]["recommended"], 4);
  EXPECT_LT(advice["memory"]["recommended_bytes"].get<double>(), 3 * kGiB);

  jobfit.import(csv_of(jobs));
  const auto last_end = std::ranges::max(jobs, {}, &Job::end).end->time_since_epoch().count();
  EXPECT_EQ(*open().database().integer("SELECT learned_until FROM models"), last_end);

  // A kill informs the very next advice, with no training.
  Job killed = completed_job("u1", "align", 400, 16, 60);
  killed.state = State::kOutOfMemory;
  jobfit.import(csv_of({&killed, 1}));
  advice = advise();
  EXPECT_GT(advice["memory"]["recommended_bytes"], 16 * kGiB);
  EXPECT_GT(advice["failure"]["oom"], 0.5);
  EXPECT_THAT(advice["warnings"].dump(), HasSubstr("would be safe"));

  ASSERT_TRUE(open().database().run("UPDATE models SET packed = substr(packed, 1, 5000)").ok());
  advice = advise();
  EXPECT_EQ(advice["time"]["method"], "rule");
  EXPECT_THAT(advice["warnings"].dump(), HasSubstr("model 1 cannot be used: it is damaged"));
  EXPECT_EQ(jobfit.json({"train", "--if-due"})["model_version"], 2);

  ASSERT_TRUE(open().database().run("DROP TABLE models").ok());
  EXPECT_EQ(advise()["time"]["method"], "rule");
}

TEST_F(Train, AWorseModelDoesNotReplaceTheCurrentOne) {
  jobfit.import(csv_of(jobs));
  ASSERT_EQ(jobfit.json({"train"})["outcome"], "accepted");
  // An older history of pure noise, from which a new model would learn.
  std::vector<Job> noise;
  for (int i = 1; i <= 1500; ++i) {
    noise.push_back(
        completed_job("old", "align", -i, (i * 7919 % 1500 + 1) / 100.0, i * 104729 % 3000 + 1));
  }
  jobfit.import(csv_of(noise));
  const auto trained = jobfit.json({"train"});
  EXPECT_EQ(trained["outcome"], "rejected");
  EXPECT_GT(trained["loss"], trained["previous_loss"]);
  EXPECT_EQ(advise()["model_version"], 1);
}

TEST_F(Train, BacktestGivesWhatAdviseWouldHaveSaid) {
  jobs.resize(300);
  jobfit.import(csv_of(jobs));
  const auto advice = advise();
  jobs.push_back(completed_job("u1", "align", 100, 9, 9000));
  const std::string rows = jobfit.output({"backtest", "--advice", "-", "-"}, csv_of(jobs));
  EXPECT_THAT(rows, HasSubstr(fmt::format(
                        "\n360000,{},{},{},{},", advice["memory"]["recommended_bytes"].dump(),
                        advice["time"]["recommended_s"].dump(),
                        advice["memory"]["p50_bytes"].dump(), advice["time"]["p50_s"].dump())));
}

}  // namespace
}  // namespace jobfit
