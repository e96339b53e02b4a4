// The routes behind the dashboard's pages.
#include <sys/inotify.h>

#include <random>

#include "base/natural_order.h"
#include "series/views.h"
#include "service/backtest.h"
#include "service/finding_round.h"
#include "service/site.h"
#include "store/submissions.h"

namespace jobfit {
namespace {

using service::Role;
using std::chrono::days;
using std::chrono::hours;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr Time kMidnight{days(19'700)};

/// Of all sizes, some in arrays, some unmeasured, over thirty days.
std::vector<Job> mixed_jobs(int count) {
  std::mt19937 random(1);
  const auto below = [&](int64_t most) { return static_cast<int64_t>(random() % most); };
  std::vector<Job> jobs;
  for (int number = 1; number <= count; ++number) {
    const int array = number % 10 < 3 ? number / 10 + 100'000 : 0;
    Job& job = jobs.emplace_back(accounted_job(
        array > 0 ? fmt::format("{}_{}", array, number) : std::to_string(number), 1 + below(4),
        1 + below(90'000), kMidnight + Seconds(below(Seconds(days(30)).count()))));
    job.request.name = array > 0 ? "sweep" : fmt::format("run{}", below(500));
    job.request.gpus = below(3);
    job.state = below(9) == 0 ? State::kOutOfMemory : job.state;
    job.usage.cpu_time = Seconds(below(8 * job.elapsed->count()));
    job.usage.gpu_time = *job.elapsed * *job.request.gpus / 3;
    job.usage.peak_memory = Bytes(1 + below(16 * kGiB));
    job.usage = below(7) == 0 ? Usage() : job.usage;
  }
  return jobs;
}

TEST_F(Views, UsageSpreadsEachJobOverItsRun) {
  EXPECT_EQ(get("usage")["step_s"], nullptr);
  EXPECT_EQ(get("usage")["cpu"]["used"], json::array());
  Job waited = accounted_job("1", 1, 5400, kMidnight);
  waited.submit = kMidnight - days(3);
  Job unmeasured = accounted_job("2", 1, 3600, kMidnight + hours(3));
  unmeasured.usage = {};
  unmeasured.request.user = "bob";
  add({waited, unmeasured});
  const net::Query hourly = {{"points", "4"}, {"timezone", "UTC"}};
  const json usage = get("usage", hourly);
  EXPECT_EQ(usage["step_s"], 3600);
  EXPECT_EQ(usage["time"][0], amount(kMidnight));
  EXPECT_EQ(
      usage["cpu"],
      json::parse(
          R"({"allocated": [8, 4, 0, 8], "measured": [8, 4, 0, 0], "used": [1, 0.5, 0, null]})"));
  EXPECT_EQ(usage["memory"]["used_bytes"][0], 8 * kGiB);
  net::Query later = hourly;
  later.emplace("since", fmt::format("{}", amount(kMidnight) + 1800));
  EXPECT_EQ(get("usage", later)["cpu"], usage["cpu"]) << "a step that is cut short is no dip";
  caller = {"bob"};
  EXPECT_EQ(get("usage", {{"points", "1"}})["cpu"]["allocated"], json::array({8}));
  for (const net::Query& bad :
       {net::Query{{"points", "0"}}, {{"points", "1001"}}, {{"since", "5"}, {"until", "5"}}}) {
    EXPECT_TRUE(send({.path = "/api/v1/usage", .query = bad}).error().wrong_usage);
  }
}

TEST_F(Views, UsageAddsUpToTheReport) {
  add(mixed_jobs(300));
  const json total = get("report", {{"top", "0"}})["total"];
  for (const char* points : {"1", "7", "1000"}) {
    const json usage = get("usage", {{"points", points}});
    for (const std::string resource : {"cpu", "memory", "gpu"}) {
      for (const std::string key : {"allocated", "measured", "used"}) {
        const bool bytes = resource == "memory";
        double sum = 0;
        for (size_t place = 0; const double start : usage["time"]) {
          const json& mean = usage[resource][key + (bytes ? "_bytes" : "")][place++];
          sum += (mean.is_null() ? 0 : mean.get<double>()) *
                 (std::min<double>(start + usage["step_s"].get<double>(), usage["until"]) -
                  std::max<double>(start, usage["from"]));
        }
        EXPECT_NEAR(sum / total[resource][key + (bytes ? "_byte_s" : "_s")].get<double>(), 1, 1e-6)
            << resource << key << points;
      }
    }
  }
}

TEST_F(Views, JobsComeInTheOrderOfWhatTheirLinesShow) {
  // Enough that lines are dropped on the way.
  add(mixed_jobs(2700));
  const json all = get("jobs", {{"limit", "0"}})["jobs"];
  for (const auto& [sort, pointer] : {std::pair("submit", "/submit"),
                                      {"waste", "/cost/avoidable"},
                                      {"elapsed", "/elapsed_s"},
                                      {"cpus", "/cpus"},
                                      {"memory", "/mem_request_bytes"},
                                      {"gpus", "/gpus"},
                                      {"cpu_efficiency", "/cpu_efficiency"},
                                      {"mem_efficiency", "/mem_efficiency"},
                                      {"name", "/name"},
                                      {"state", "/state"}}) {
    const json::json_pointer key(pointer);
    std::vector<json> known;
    for (const json& line : all) {
      known.insert(known.end(), line[key].is_null() ? 0 : 1, line[key]);
    }
    std::ranges::sort(known, [](const json& a, const json& b) {
      return a.is_string() ? std::is_lt(natural_order(a.get<std::string>(), b.get<std::string>()))
                           : a < b;
    });
    for (const char* order : {"asc", "desc"}) {
      const json page =
          get("jobs", {{"sort", sort}, {"order", order}, {"limit", "20"}, {"cursor", "10.2700"}});
      ASSERT_EQ(page["total"], all.size());
      ASSERT_EQ(page["jobs"].size(), 20);
      for (size_t place = 10; const json& line : page["jobs"]) {
        ASSERT_EQ(line[key], known[place++]) << sort << " " << order;
      }
      const json last = get(
          "jobs",
          {{"sort", sort}, {"order", order}, {"cursor", fmt::format("{}.2700", all.size() - 1)}});
      EXPECT_EQ(last["jobs"][0][key], known.size() < all.size() ? json() : known.back()) << sort;
      std::ranges::reverse(known);
    }
  }
}

TEST_F(Views, SearchFindsWordsAndIdsAmongWhatTheCallerMaySee) {
  std::vector<Job> jobs = {accounted_job("7"), accounted_job("8_1"), accounted_job("8_2"),
                           accounted_job("9")};
  jobs[3].request.name = "Align-7";
  jobs[3].request.user = "bob";
  add(jobs);
  EXPECT_THAT(ids({{"search", " aLIGN  PHYS "}}), ElementsAre("9"));
  EXPECT_THAT(ids({{"search", "align ada"}}), IsEmpty());
  EXPECT_THAT(ids({{"search", "7"}}), ElementsAre("9", "7"));
  EXPECT_THAT(ids({{"search", "8"}}), ElementsAre("8"));
  EXPECT_THAT(ids({{"search", "8_2"}}), ElementsAre("8_2"));
  EXPECT_THAT(ids({{"search", "%"}}), IsEmpty());
  EXPECT_EQ(get("report", {{"search", "8"}})["total"]["jobs"], 2);
  caller = {"bob"};
  EXPECT_THAT(ids({{"search", "8"}}), IsEmpty());
}

TEST_F(Views, SubmittedScoresAreOfJobsThatRanWithTheAdvice) {
  EXPECT_EQ(get("model")["submitted"]["periods"], json::array());
  std::vector<Job> jobs;
  for (int number = 0; number < 5; ++number) {
    Job& job = jobs.emplace_back(
        accounted_job(std::to_string(number + 1), 1, 600, kMidnight + days(number)));
    job.state = number == 1 ? State::kOutOfMemory : number == 2 ? State::kCancelled : job.state;
    store::Submitted submitted{number,
                               *job.submit,
                               "ada",
                               "fold",
                               job.id,
                               {Bytes(64 * kGiB), Seconds(36000), 8, Bytes(16 * kGiB),
                                Seconds(36000), 8, number == 3 ? 0 : 1}};
    if (number < 4) {
      submitted.promise = {0.01 * (number + 1), std::nullopt, Bytes(10 * kGiB)};
    }
    must(store::save_submission(store().database(), submitted));
  }
  add(jobs);
  must(store::drop_submissions_before(store().database(), current_time()));
  const json scores = get("model")["submitted"];
  json memory = scores["total"]["memory"];
  EXPECT_NEAR(memory["kill_rate"], 1.0 / 3, 1e-6);
  EXPECT_NEAR(memory["waste_share"], 2.0 / 3, 1e-6);
  memory.erase("kill_rate");
  memory.erase("waste_share");
  EXPECT_EQ(
      memory,
      json::parse(
          R"({"jobs": 3, "kills": 1, "promised_kill_rate": 0.015, "median_error": 0.25, "request_waste_share": 0.875})"));
  EXPECT_EQ(scores["total"]["time"]["jobs"], 0) << "the time was kept, with no advice on it";
  EXPECT_EQ(scores["total"]["savings"], get("report")["advice"]);
  EXPECT_EQ(scores["periods"][0]["memory"]["promised_kill_rate"], 0.01);
  EXPECT_EQ(scores["periods"].back()["memory"]["promised_kill_rate"], nullptr);
  caller = {"bob"};
  EXPECT_EQ(get("model")["submitted"]["total"]["savings"]["advised_jobs"], 0);
}

TEST_F(Views, TheReplayIsTheBacktestByPeriodAndIsMadeWhenDue) {
  must(service::replay_if_due(store(), settings));
  EXPECT_EQ(get("model")["replayed"], nullptr);
  const std::vector<Job> jobs = mixed_jobs(170);
  add({jobs.begin(), jobs.begin() + 80});
  must(service::replay_if_due(store(), settings));
  const json first = get("model")["replayed"];
  add({jobs.begin() + 80, jobs.begin() + 90});
  must(service::replay_if_due(store(), settings));
  EXPECT_EQ(get("model")["replayed"], first);
  add({jobs.begin() + 90, jobs.end()});
  must(service::replay_if_due(store(), settings));
  const json scores = get("model")["replayed"];
  const auto backtest =
      must(service::backtest(store(), {}, settings.risk, nullptr, [](std::optional<double>) {}));
  const predict::Score& memory = backtest.replay.memory.scores[0];
  ASSERT_GT(memory.jobs, 90);
  EXPECT_NEAR(scores["total"]["memory"]["waste_share"], memory.slack(), 1e-6);
  EXPECT_NEAR(scores["total"]["time"]["request_waste_share"],
              backtest.replay.time.scores[1].slack(), 1e-6);
  int64_t scored = 0;
  for (const json& period : scores["periods"]) {
    scored += period["memory"]["jobs"].get<int64_t>();
  }
  EXPECT_EQ(scored, memory.jobs);
  EXPECT_THAT(scores["periods"].size(), testing::AllOf(testing::Ge(5), testing::Le(60)));
  EXPECT_THAT(scores.dump(), Not(HasSubstr("ada")));
}

TEST_F(Views, DetailedAdviceOpensNoFileAndShowsOnlyJobsThatTheCallerMaySee) {
  std::vector<Job> jobs;
  for (int number = 1; number <= 50; ++number) {
    jobs.push_back(accounted_job(std::to_string(number), 1, 600, kMidnight + hours(number)));
    jobs.back().request.account = number == 49 ? "secret" : "physics";
  }
  add(jobs);
  const Scratch folder;
  const std::string code = folder.write("fold.py", "import torch\n");
  const File watch(inotify_init1(IN_NONBLOCK));
  ASSERT_GE(inotify_add_watch(watch.descriptor(), folder.path("").c_str(), IN_OPEN), 0);
  const auto advise = [&](const json& body) {
    return send({.method = "POST",
                 .path = "/api/v1/advice",
                 .query = {{"details", "true"}, {"user", "ada"}},
                 .body = body.dump()});
  };
  caller = {"carol", Role::kCoordinator, {"physics"}};
  const std::string script = fmt::format(
      "#!/bin/bash\n#SBATCH -J fold -c 8 --mem=64G -o /absent/log\nsource {0}\npython {0} "
      "/absent/in\nls {1}*\nxz -T 64 in\n#SBATCH -t 5\n",
      code, folder.path(""));
  const json advice = json::parse(must(advise({{"script", script}, {"arguments", {code}}})).body);
  EXPECT_THAT(advice["diff"].get<std::string>(),
              HasSubstr("\n+#SBATCH -J fold -c 8 " + advice["sbatch_flags"][0].get<std::string>()));
  EXPECT_THAT(each(advice["checks"], "id"), ElementsAre("too-many-threads", "late-directive"));
  ASSERT_EQ(advice["like_jobs"].size(), 30);
  EXPECT_EQ(advice["like_jobs"][0]["id"], "50");
  EXPECT_EQ(advice["like_jobs"][1]["id"], "48");
  std::array<char, 4096> events{};
  EXPECT_EQ(read(watch.descriptor(), events.data(), events.size()), -1);

  const json mixed =
      json::parse(must(advise({{"script", script}, {"arguments", {"-n1", ":", "-n2"}}})).body);
  EXPECT_EQ(mixed["diff"], nullptr);
  EXPECT_THAT(mixed["warnings"].dump(), HasSubstr("heterogeneous"));
  EXPECT_TRUE(advise({{"components", {json::object()}}}).error().wrong_usage);
}

}  // namespace
}  // namespace jobfit
