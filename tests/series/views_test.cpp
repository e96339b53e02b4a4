// The routes behind the dashboard's pages.
#include <sys/inotify.h>

#include <random>

#include "base/natural_order.h"
#include "formats/series_codec.h"
#include "insight/periods.h"
#include "series/fixture.h"
#include "service/api.h"
#include "service/backtest.h"
#include "service/finding_round.h"
#include "service/pulses.h"
#include "service/site.h"
#include "service/views.h"
#include "store/submissions.h"

namespace jobfit {
namespace {

using nlohmann::json;
using service::Caller;
using service::Role;
using std::chrono::days;
using std::chrono::hours;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr Time kMidnight{days(19'700)};

class Views : public Series {
 protected:
  Result<net::Response> send(const net::Request& request) {
    const service::Match match = must(service::find_route(request));
    TRY(service::check_request(*match.route, caller, request));
    return service::answer(match, store(), settings, caller, request);
  }
  json get(const std::string& path, const net::Query& query = {}) {
    return json::parse(must(send({.path = "/api/v1/" + path, .query = query})).body);
  }
  void add(std::vector<Job> jobs) {
    auto writer = must(store().write_jobs());
    for (Job& job : jobs) {
      must(writer.add(std::move(job)));
    }
    must(writer.commit());
  }
  static Words each(const json& list, const char* key) {
    Words values;
    for (const json& entry : list) {
      values.push_back(entry[key]);
    }
    return values;
  }
  Words ids(const net::Query& query) { return each(get("jobs", query)["jobs"], "id"); }

  /// Of all sizes, some in arrays, some unmeasured, over thirty days.
  static std::vector<Job> mixed_jobs(int count) {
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

  service::Settings settings;
  Caller caller{"root", Role::kAdmin};
};

TEST(Periods, AreRoundAndNoMoreThanAsked) {
  const auto over = [](Seconds from, Seconds until, int64_t most, const char* zone = "UTC") {
    const auto found = insight::Periods::over(kMidnight + from, kMidnight + until, most,
                                              must(Timezone::named(zone)));
    return std::tuple(found.first - kMidnight, found.step, found.count);
  };
  EXPECT_EQ(over(Seconds(61), Seconds(62), 120), std::tuple(Seconds(60), Seconds(60), 1));
  EXPECT_EQ(over(hours(5), days(10), 10), std::tuple(days(0), days(1), 10));
  EXPECT_EQ(over(hours(5), days(9), 10, "+02:00"), std::tuple(hours(-2), days(1), 10));
  EXPECT_EQ(over(days(0), days(60), 10), std::tuple(days(-5), days(7), 10)) << "from a Monday";
  EXPECT_EQ(over(Seconds(-1), Seconds(1), 1), std::tuple(Seconds(-1), Seconds(60), 1));
}

TEST(NaturalOrder, CountsNumbersAndIgnoresCase) {
  Words names = {"n10", "n", "N3", "n02", "n2a", "n2", "m99999999999999999999999", "n1-10", "n1-9"};
  std::ranges::sort(names, [](auto& a, auto& b) { return std::is_lt(natural_order(a, b)); });
  EXPECT_THAT(names, ElementsAre("m99999999999999999999999", "n", "n1-9", "n1-10", "n02", "n2",
                                 "n2a", "N3", "n10"));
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

class Nodes : public Views {
 protected:
  Job running(const std::string& id, const char* user, const char* nodes = "n1") const {
    Job job = accounted_job(id, 1, 1200, now - Seconds(1200));
    job.request.user = user;
    job.state = State::kRunning;
    job.node_list = nodes;
    job.end.reset();
    job.usage = {};
    return job;
  }
  static Chunk open_stream(const Job& job, double cpus) {
    Chunk stream = watched(job, steady(3), steady(cpus), job.node_list);
    stream.stream.id = std::stoi(job.id);
    stream.last = false;
    return stream;
  }
  void post(const Batch& batch, const std::string& beating = "") {
    net::Request request{
        .method = "POST", .path = "/api/v1/series", .body = formats::encode_batch(batch)};
    if (!beating.empty()) {
      net::add_heartbeat({batch.empty() ? "" : "tern", beating, Seconds(40)}, request);
    }
    const Caller before = std::exchange(caller, {"nodes", Role::kAgent});
    must(send(request));
    caller = before;
  }
  void let_pass(Seconds time) {
    must(store().database().run("UPDATE node_pulses SET seen = seen - ?", {time.count()}));
  }
  json node(const std::string& name = "n1") { return get("nodes/" + name)["node"]; }
  Chunk cards(int count) const {
    Chunk report{.stream = {.cluster = "tern", .node = "n1", .began = now}, .last = true};
    for (int index = 0; index < count; ++index) {
      report.cards.push_back({fmt::format("GPU-{}", index), "A100", index, Bytes(40 * kGiB), now});
    }
    return report;
  }

  Time now = current_time();
};

TEST_F(Nodes, ComeFromAnySourceInNaturalOrder) {
  EXPECT_EQ(get("nodes")["nodes"], json::array());
  const std::vector<slurm::WatchedNode> listed = {
      {{"n10", "", "mixed", "", true, {{"cpu", 24}, {"mem", 6.0 * kGiB}}},
       {"a", "b"},
       {},
       32,
       Bytes(8 * kGiB)},
      {{"n2", "", "idle+drain", "fan \"2\"", false, {{"cpu", 0}}}, {"a"}, {}, 32}};
  must(store::save_slurm_nodes(store().database(), service::slurm_nodes_of("tern", now, listed)));
  must(take({cards(1)}));
  post({}, "n2");
  post({}, "odd \"ñ\"&=");
  add({running("5", "ada", "n[9-10]")});
  const json nodes = get("nodes")["nodes"];
  EXPECT_THAT(each(nodes, "name"), ElementsAre("n1", "n2", "n10", "odd \"ñ\"&="));
  EXPECT_THAT(each(nodes, "agent"), ElementsAre("none", "live", "none", "live"));
  EXPECT_EQ(
      nodes[0]["gpus"],
      json::parse(
          R"([{"index": 0, "allocated": false, "utilisation": null, "memory_share": null, "temperature_c": null, "marks": []}])"));
  EXPECT_EQ(nodes[0]["allocated_cpus"], nullptr);
  EXPECT_EQ(nodes[1]["marks"], json::array({"down"}));
  EXPECT_EQ(nodes[1]["allocated_cpus"], 0);
  EXPECT_EQ(nodes[1]["used_cpus"], 0);
  EXPECT_EQ(node("n2")["reason"], "fan \"2\"");
  EXPECT_EQ(nodes[2]["allocated_cpus"], 8);
  EXPECT_EQ(nodes[2]["allocated_mem_bytes"], 2 * kGiB);
  EXPECT_EQ(nodes[2]["used_cpus"], nullptr);
  EXPECT_THAT(each(get("nodes/n10")["jobs"], "id"), ElementsAre("5"));
  EXPECT_EQ(get("nodes", {{"cluster", "tern"}})["nodes"].size(), 3);
  must(service::expire_series(store(), now + hours(1)));
  EXPECT_THAT(each(get("nodes")["nodes"], "agent"), ElementsAre("none", "none"));
}

TEST_F(Nodes, AContainerOfNoJobIsHiddenAndSoonForgotten) {
  Job batch = running("a:ml:main", "ml:default");
  batch.request.account = "ml";
  batch.raw_id = std::string(64, 'a');
  Job service = batch;
  service.raw_id = std::string(64, 'b');
  Batch streams = {watched(batch, steady(1)), watched(service, steady(1))};
  streams[1].stream.id = 1;
  streams[0].last = streams[1].last = false;
  add({batch});
  post(streams, "n1");
  EXPECT_THAT(each(get("nodes/n1")["jobs"], "id"), ElementsAre("a:ml:main"));
  for (const auto& [scope, nodes] : {std::pair("namespace:ml", 1), {"namespace:a", 0}, {"ml", 0}}) {
    caller = {"team", Role::kCoordinator, {scope}};
    EXPECT_EQ(get("nodes")["nodes"].size(), nodes) << scope;
  }
  must(service::expire_unclaimed_series(store(), now + hours(5)));
  EXPECT_EQ(rows("streams"), 2);
  must(service::expire_unclaimed_series(store(), now + hours(7)));
  EXPECT_EQ(rows("streams"), 1);
  EXPECT_EQ(document(batch.id)["nodes"][0]["samples"], 121);
}

TEST_F(Nodes, ShowTheLatestUseAndNothingOfASilentAgent) {
  const Job job = running("7", "ada");
  add({job});
  Chunk stream = watched(job, burst(1, 3, 1200, 1200), burst(1, 5, 1200, 1200));
  stream.last = false;
  add_gpu(stream, "GPU-0", steady(80), steady(10));
  for (int64_t stalled = 0; Sample & sample : stream.samples) {
    sample[Metric::kNodeIoPressure] = stalled += 3000;
  }
  const Batch pieces = in_pieces(stream, 1);
  for (const size_t place : {119, 120, 120, 3}) {
    post({pieces[place]}, "n1");
  }
  EXPECT_EQ(node()["used_cpus"], 5);
  EXPECT_EQ(node()["used_mem_bytes"], 3 * kGiB);
  EXPECT_EQ(node()["io_pressure"], 0.3);
  EXPECT_EQ(node()["cpu_pressure"], nullptr);
  EXPECT_EQ(node()["marks"], json::array({"pressure"}));
  EXPECT_EQ(node()["gpus"][0]["memory_share"], 0.25);
  EXPECT_EQ(node()["gpus"][0]["power_w"], 250);
  let_pass(Seconds(200));
  EXPECT_EQ(node()["marks"], json::array({"silent"}));
  for (const char* key : {"/used_cpus", "/used_mem_bytes", "/io_pressure", "/gpus/0/utilisation"}) {
    EXPECT_EQ(node().at(json::json_pointer(key)), nullptr) << key;
  }
  EXPECT_EQ(node()["gpus"][0]["job"], "7");
  post({{.stream = stream.stream, .last = true}}, "n1");
  EXPECT_EQ(node()["agent"], "live");
  EXPECT_EQ(node()["used_cpus"], nullptr) << "the store has a job there that no agent watches";
}

TEST_F(Nodes, AnOldAgentIsSilentOnlyInTheMiddleOfAJobAndABacklogIsNotThePresent) {
  Chunk stream = open_stream(running("7", "ada"), 2);
  stream.samples.resize(90);
  post({stream});
  EXPECT_EQ(node()["agent"], "live");
  EXPECT_EQ(node()["job_count"], 0);
  let_pass(hours(1));
  EXPECT_EQ(node()["agent"], "silent");
  post({{.stream = stream.stream, .last = true}});
  let_pass(hours(1));
  EXPECT_EQ(node()["agent"], "none");
  for (const char* bad :
       {"node=n1", "node=%zz&interval_s=5", "interval_s=5", "node=n&interval_s=-1"}) {
    EXPECT_FALSE(net::heartbeat_in({.headers = {{"jobfit-heartbeat", bad}}})) << bad;
  }
}

TEST_F(Nodes, TellAUserNothingOfOthersJobs) {
  const std::vector jobs = {running("7", "ada"), running("8", "bob"), running("9", "bob", "n2")};
  add(jobs);
  Batch batch = {open_stream(jobs[0], 2), open_stream(jobs[1], 5), open_stream(jobs[2], 1),
                 open_stream(running("10", "eve"), 1), cards(3)};
  add_gpu(batch[0], "GPU-1", steady(80), steady(10));
  add_gpu(batch[1], "GPU-0", steady(80), steady(10));
  post(batch);
  caller = {"planner", Role::kFeed};
  EXPECT_EQ(node()["used_cpus"], 8);
  EXPECT_EQ(node()["gpus"].size(), 3);
  EXPECT_THAT(each(get("nodes/n1")["jobs"], "id"), ElementsAre("7", "8", "10"));
  caller = {"ada"};
  EXPECT_THAT(each(get("nodes")["nodes"], "name"), ElementsAre("n1"));
  EXPECT_THAT(each(get("nodes/n1")["jobs"], "id"), ElementsAre("7"));
  EXPECT_THAT(each(node()["gpus"], "uuid"), ElementsAre("GPU-1"));
  EXPECT_EQ(json::array({node()["job_count"], node()["used_cpus"], node()["allocated_cpus"]}),
            json::array({1, 2, 8}));
  for (const char* path : {"/api/v1/nodes/n2", "/api/v1/nodes/n3"}) {
    EXPECT_EQ(send({.path = path}).error().cause, Cause::kNotFound);
  }
  caller = {"carol", Role::kCoordinator, {"physics"}};
  EXPECT_EQ(node()["used_cpus"], 7);
}

TEST_F(Nodes, GpusAreMarkedByTheRulesOfTheFindings) {
  must(service::save_site(
      store(),
      {.enforces_associations = false,
       .partitions = {
           {.name = "gpu",
            .is_default = true,
            .nodes = {{.cpus = 64, .memory = Bytes(kTiB), .gpus = {{"a100", 8}, {"t4", 1}}}}}}}));
  const std::vector<std::pair<Shape, double>> uses = {{steady(90), 30},
                                                      {burst(90, 0, 1150, 1200), 30},
                                                      {steady(10), 30},
                                                      {steady(0), 0},
                                                      {steady(90), 4}};
  Batch batch = {cards(6)};
  batch[0].cards[5].flags = {{"xid", "79", now - days(3), now - days(2)}};
  batch[0].cards[0].flags = {{"ecc", "errors", now, now}};
  for (int index = 0; const auto& [busy, gigabytes] : uses) {
    Job job = with_gpus(running(std::to_string(index + 1), "ada"), 1);
    job.request.partition = "gpu";
    add({job});
    add_gpu(batch.emplace_back(open_stream(job, 4)), fmt::format("GPU-{}", index++), busy,
            steady(gigabytes));
  }
  const auto marks = [&] {
    must(service::FindingRound().step(store(), settings, hours(1)));
    post(batch);
    json found;
    for (const json& gpu : node().at("gpus").get<std::vector<json>>()) {
      found.push_back(gpu["marks"]);
    }
    return found.dump();
  };
  post(batch);
  EXPECT_EQ(marks(), R"([["sick"],[],["underused"],["underused"],["wrong_size"],[]])");
  settings.thresholds["gpu_used"] = 0.05;
  settings.ignored_findings = {"gpu_oversized"};
  EXPECT_EQ(marks(), R"([["sick"],[],[],["underused"],[],[]])");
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
