// The routes behind the heatmap.
#include "formats/series_codec.h"
#include "series/views.h"
#include "service/finding_round.h"
#include "service/pulses.h"
#include "service/site.h"

namespace jobfit {
namespace {

using service::Caller;
using service::Role;
using std::chrono::days;
using std::chrono::hours;
using testing::ElementsAre;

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

}  // namespace
}  // namespace jobfit
