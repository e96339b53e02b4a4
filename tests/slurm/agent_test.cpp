#include <filesystem>

#include "slurm/background.h"

namespace jobfit {
namespace {

using nlohmann::json;

/// Holds that many MiB beside a file's cache, uses half a second of CPU, and waits to be let go.
constexpr std::string_view kHold = R"(#!/usr/bin/python3 -S
import os, sys, time
held = b'x' * (int(sys.argv[1]) << 20)
with open(f'cache.{os.getpid()}', 'wb') as file:
    file.write(memoryview(held)[:40 << 20])
while time.process_time() < 0.5: pass
open(f'holding.{os.environ["SLURMD_NODENAME"]}', 'w').close()
while not os.path.exists('go'): time.sleep(0.1)
print('whole')
)";

/// A server, and an agent for each node: n1's shows a token, and n2's uses MUNGE.
class AgentLab : public LabTest {
 protected:
  void prepare() override {
    add_agent();
    root.write("token", root.output({"jobfit", "token", "create", "--role", "agent", "n1", "--db",
                                     "site.db"}));
    url = start_server("127.0.0.1:0");
    start_agent("n1");
    start_agent("n2");
  }

  /// Returns the URL that it prints.
  std::string launch(const std::string& name, const std::string& command) {
    return daemons_.try_emplace(name, root, name, command).first->second.url();
  }
  void kill(const std::string& name) { daemons_.erase(name); }
  std::string start_server(const std::string& address) {
    return launch("server", "jobfit serve --db site.db --interval 1 --listen " + address);
  }
  void start_agent(const std::string& node) {
    metrics_urls[node] = launch(
        node, fmt::format("jobfit-agent --server {0} --node {1} --spool spool-{1} --interval 1 "
                          "--push-interval 1 --listen 127.0.0.1:0 {2}",
                          url, node, node == "n1" ? "--token-file token" : ""));
  }

  [[nodiscard]] int64_t metric(const std::string& node, const std::string& name) const {
    const std::string text = fetch(root, metrics_urls.at(node));
    const size_t at = text.find("\n" + name + " ");
    return at == std::string::npos ? -1 : std::stoll(text.substr(at + name.size() + 2));
  }

  /// The job's series, a node an entry, as its owner sees them through the server.
  [[nodiscard]] json series(const LabUser& user, const std::string& job) const {
    const Outcome shown = user.run({"jobfit", "--server", url, "show", job, "--json"});
    return shown.code == 0
               ? json::parse(shown.out).value("/jobs/0/series/nodes"_json_pointer, json::array())
               : json::array();
  }
  json await_series(const LabUser& user, const std::string& job, size_t nodes, bool ended) const {
    json found;
    eventually("the server has the series of job " + job, [&] {
      found = series(user, job);
      return found.size() == nodes &&
             std::ranges::all_of(found, [&](const json& node) { return node["ended"] == ended; });
    });
    return found;
  }
  static json step(const json& node, const std::string& name) {
    const auto found =
        std::ranges::find(node["steps"], json(name), [](const json& each) { return each["name"]; });
    return found == node["steps"].end() ? json::object() : *found;
  }
  static void await_file(const LabUser& user, const std::string& name) {
    eventually(name, [&] { return std::filesystem::exists(user.path(name)); });
  }

  std::string url;
  std::map<std::string, std::string> metrics_urls;

 private:
  std::map<std::string, Background> daemons_;
};

TEST_F(AgentLab, SeriesAreWholeAfterTheServerIsKilled) {
  alice.write("hold", kHold);
  bob.write("hold", kHold);
  const std::string wide = alice.submit({"-N2", "--mem=400M", "--wrap", "srun ./hold 150"});
  const std::string narrow = bob.submit({"-w", "n2", "--mem=400M", "hold", "250"});
  await_file(alice, "holding.n1");
  await_file(alice, "holding.n2");
  await_file(bob, "holding.n2");
  await_series(alice, wide, 2, false);
  await_series(bob, narrow, 1, false);

  kill("server");
  for (const char* node : {"n1", "n2"}) {
    eventually("pushes have failed",
               [&] { return metric(node, "jobfit_agent_push_failures_total") >= 3; });
  }
  start_server(url.substr(url.rfind('/') + 1));
  alice.write("go", "");
  bob.write("go", "");
  EXPECT_EQ(await_end(wide), "COMPLETED");
  EXPECT_EQ(await_end(narrow), "COMPLETED");

  const json of_wide = await_series(alice, wide, 2, true);
  const json of_narrow = await_series(bob, narrow, 1, true);
  std::map<std::string, int64_t> stored;
  const auto check = [&](const json& node, const std::string& step_name, double mebibytes) {
    stored[node["node"]] += node["samples"].get<int64_t>();
    EXPECT_EQ(node["gaps"], json::array());
    EXPECT_GE(node["cpu_time_s"], 0.45);
    EXPECT_GE(node["write_bytes"], 40 * kMiB);
    // Python itself takes a few.
    EXPECT_NEAR(step(node, step_name).value("mem_peak_bytes", 0.0) / kMiB, mebibytes + 4, 4)
        << node;
  };
  check(of_wide[0], "0", 150);
  check(of_wide[1], "0", 150);
  check(of_narrow[0], "batch", 250);
  for (const char* node : {"n1", "n2"}) {
    eventually("the spool is empty", [&] { return metric(node, "jobfit_agent_spool_bytes") == 0; });
    EXPECT_EQ(stored[node], metric(node, "jobfit_agent_pushed_samples_total")) << node;
    EXPECT_EQ(metric(node, "jobfit_agent_dropped_samples_total{reason=\"refused\"}"), 0);
  }
  EXPECT_EQ(series(bob, wide), json::array());
}

TEST_F(AgentLab, AJobIsUnharmedWhenItsAgentIsKilled) {
  alice.write("hold", kHold);
  const std::string job = alice.submit({"-w", "n1", "-o", "out", "hold", "50"});
  await_file(alice, "holding.n1");
  await_series(alice, job, 1, false);
  kill("n1");
  start_agent("n1");
  eventually("it pushes again",
             [&] { return metric("n1", "jobfit_agent_pushed_samples_total") > 1; });
  kill("n1");
  alice.write("go", "");
  EXPECT_EQ(await_end(job), "COMPLETED");
  EXPECT_EQ(alice.read("out"), "whole\n");

  // One stream, whose end a third agent reports.
  start_agent("n1");
  const json node = await_series(alice, job, 1, true)[0];
  EXPECT_NEAR(node["write_bytes"].get<double>() / kMiB, 40, 1);
}

TEST_F(AgentLab, SlurmsOwnReadsAreNotTheJobs) {
  const std::string job = alice.submit({"--wrap", "sleep 8"});
  await_end(job);
  std::vector<double> reads;
  for (const json found = await_series(alice, job, 1, true);
       const json& each : found[0]["reads_per_s"]) {
    reads.push_back(each.is_null() ? 0 : each.get<double>());
  }
  ASSERT_GT(reads.size(), 3);
  EXPECT_GE(std::ranges::count(reads, 0), std::ssize(reads) / 2) << json(reads);
}

TEST_F(AgentLab, AKillThatTheScriptHidesIsCounted) {
  alice.write("hold", kHold);
  const std::string job = alice.submit(
      {"-w", "n1", "--mem=100M", "--wrap", "./hold 300; until [ -e go ]; do sleep 0.1; done"});
  eventually("the kill is counted", [&] {
    const json nodes = series(alice, job);
    return !nodes.empty() && step(nodes[0], "batch").value("oom_kills", json()) == 1;
  });
}

}  // namespace
}  // namespace jobfit
