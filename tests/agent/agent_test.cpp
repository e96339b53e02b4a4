// The real program on a fixture tree, pushing to a real HTTP server that stands in for jobfit's.

#include <csignal>
#include <mutex>

#include "base/text.h"
#include "formats/series_codec.h"
#include "net/server.h"
#include "support/agent_fixture.h"

namespace jobfit::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class AgentTest : public AgentFixture {
 protected:
  struct Received {
    Stream stream;
    std::map<Instant, Sample> samples;
    bool ended = false;
  };

  void start(const Words& more = {}, const Words& under = {}) {
    node.put(".", {{"token", "secret\n"}});
    start_agent(under, {"--server=" + server.url(), "--token-file=" + node.path("token")}, more);
  }

  Received of(const std::string& job) {
    const std::scoped_lock lock(mutex);
    return received[job];
  }

  net::Response take(const net::Request& request) {
    ++requests;
    EXPECT_EQ(request.method + request.path, "POST/api/v1/series");
    EXPECT_EQ(request.headers.at("authorization"), "Bearer secret");
    const Batch batch = must(formats::decode_batch(request.body));
    if (status != 200) {
      return {.status = status};
    }
    if (std::ranges::count(batch, "666", [](const Chunk& c) { return c.stream.job_id; }) > 0) {
      return {.status = 400};
    }
    const std::scoped_lock lock(mutex);
    for (const Chunk& chunk : batch) {
      Received& job = received[chunk.stream.job_id];
      // Its owner and age may be learned late: put_job rewrites /proc while the agent reads it.
      EXPECT_TRUE(job.stream.id == 0 || job.stream.id == chunk.stream.id);
      job.stream = chunk.stream;
      job.ended = job.ended || chunk.last;
      for (const Sample& sample : chunk.samples) {
        job.samples[sample.at] = sample;
      }
    }
    return {};
  }

  std::atomic<int> status = 200;
  std::atomic<int> requests = 0;
  std::mutex mutex;
  std::map<std::string, Received> received;
  net::Server server = must(net::Server::start(
      {.listen = "127.0.0.1:0"}, {.handle = [this](const net::Request& r) { return take(r); }}));
};

TEST_F(AgentTest, NoticesAJobAndItsEndBetweenSamples) {
  node.put_job("job_1");
  start({"--interval=3600", "--youth=0", "--cluster=hpc", "--node=c7"});
  eventually("the first job", [&] { return !of("1").samples.empty(); });
  const std::string job = node.put_job("job_2");
  node.put_job("job_3", "c8_slurmstepd.scope");
  node.put_job("job_4", "c7_slurmstepd.scope");
  eventually("the new jobs", [&] { return !of("2").samples.empty() && !of("4").samples.empty(); });
  std::filesystem::rename(node.path(job), node.path("gone"));
  eventually("the end", [&] { return of("2").ended; });
  const Stream stream = of("2").stream;
  EXPECT_EQ(std::tie(stream.cluster, stream.node, *stream.uid), std::tuple("hpc", "c7", 1000));
  EXPECT_FALSE(of("1").ended);
  EXPECT_TRUE(of("3").samples.empty());
  EXPECT_EQ(stop(SIGTERM), 0);
}

TEST_F(AgentTest, AnOutageAndAKillLoseNothing) {
  node.put_job("job_1");
  const std::string ends_unseen = node.put_job("job_2");
  node.run({.read_bytes = 5000});
  status = 503;
  start();
  await_metric("jobfit_job_read_bytes_total{node=");
  for (const int refusal : {401, 403, 404, 429, 500}) {
    status = refusal;
    const int before = requests;
    eventually("another try", [&] { return requests > before; });
  }
  stop(SIGKILL);
  const auto killed = std::chrono::system_clock::now();
  node.remove(ends_unseen);
  node.run({.started = 99'000, .read_bytes = 10});
  status = 200;
  start();
  eventually("both lives", [&] {
    const Received job = of("1");
    return of("2").ended && !job.samples.empty() && job.samples.rbegin()->first > killed;
  });
  const Received job = of("1");
  EXPECT_LT(job.samples.begin()->first, killed);
  EXPECT_FALSE(job.ended);
  EXPECT_FALSE(of("2").samples.empty());
  for (const auto& [at, sample] : job.samples) {
    EXPECT_EQ(sample[Metric::kReadBytes], 5000);
  }
}

TEST_F(AgentTest, ARefusedJobCostsTheOthersNothing) {
  node.put_job("job_1");
  node.put_job("job_666");
  start();
  eventually("the good job", [&] { return of("1").samples.size() > 3; });
  EXPECT_THAT(metrics(), testing::ContainsRegex("dropped_samples_total.reason=\"refused\". [1-9]"));
  EXPECT_THAT(said(), HasSubstr("job 666: "));
}

TEST_F(AgentTest, ACgroupThatSlurmLeftBehindIsNoJob) {
  node.put(node.put_job("job_1"), {{"step_batch/user/task_0/cgroup.procs", ""}});
  node.put_job("job_2");
  start();
  eventually("the live job", [&] { return of("2").samples.size() > 2; });
  EXPECT_TRUE(of("1").samples.empty());
}

TEST_F(AgentTest, MetricsNameNobodyUnlessAsked) {
  node.put_job("job_1", "n1_slurmstepd.scope");
  node.run({.name = "a\"b\\\xff", .uid = 1});
  node.put("proc/pressure", {{"cpu", "some total=1500000\n"}});
  for (const bool named : {false, true}) {
    start(named ? Words{"--name-users", "--name-programs", "--server="} : Words{});
    await_metric("jobfit_agent_jobs 1\n");
    const std::string text = metrics();
    EXPECT_THAT(text, HasSubstr(fmt::format(
                          "jobfit_job_cpu_seconds_total{{node=\"n1\",slurm_job=\"1\"{}}} 2\n",
                          named ? ",user=\"daemon\"" : "")));
    EXPECT_THAT(text, HasSubstr("jobfit_node_cpu_pressure_seconds_total 1.5\n"));
    EXPECT_THAT(text, Not(HasSubstr("kernel_peak")));
    EXPECT_EQ(text.find("program=") != std::string::npos, named);
    const Outcome checked = run_command({"promtool", "check", "metrics"}, text);
    EXPECT_EQ(checked.code, 0) << checked.err;
    stop(SIGTERM);
  }
}

TEST_F(AgentTest, ConnectsOnlyToItsServerAndWritesOnlyItsSpool) {
  node.put_job("job_1");
  start({}, {"strace", "-Dfqo", node.path("trace"), "-e", "trace=%network,%file"});
  eventually("samples", [&] { return of("1").samples.size() > 2; });
  stop(SIGKILL);
  const std::string address =
      fmt::format("htons({}), sin_addr=inet_addr(\"127.0.0.1\")", split(server.url(), ':').back());
  const std::string trace = contents_of(node.path("trace"));
  EXPECT_THAT(trace, HasSubstr(address));
  for (const std::string_view line : split(trace, '\n')) {
    const auto has = [&](std::string_view text) {
      return line.find(text) != std::string_view::npos;
    };
    if (has(" resumed>")) {
      continue;
    }
    if (has(" connect(") || (has(" send") && has("sa_family=AF_INET"))) {
      EXPECT_TRUE(has(address)) << line;
    }
    if (has("O_WRONLY") || has("O_RDWR") || has(" mkdir") || has(" unlink") || has(" rename")) {
      EXPECT_TRUE(has(node.path("spool"))) << line;
    }
  }
}

TEST_F(AgentTest, BadSettingsAreNamed) {
  start();
  node.put(".", {{"typo.toml", "\nsevrer = 'x'"},
                 {"cut.toml", "listen = "},
                 {"empty", ""},
                 {"good.toml", "listen = 'nonsense'\nname_users = true\ninterval_s = 2.5"}});
  const std::string url = "--server=" + server.url();
  const std::vector<std::tuple<Words, int, std::string>> cases = {
      {{}, 2, "give --server URL"},
      {{"--listen"}, 2, "--listen needs a value"},
      {{"--lisen=x"}, 2, "is not a flag"},
      {{url, "--interval=0"}, 2, "seconds from 0.1 to 3600"},
      {{url, "--spool-size=0"}, 2, "at least 1M"},
      {{"--config=" + node.path("typo.toml")}, 1, "line 2: sevrer is not a setting"},
      {{"--config=" + node.path("cut.toml")}, 1, "cut.toml: line 1"},
      {{"--config=" + node.path("none.toml")}, 1, "cannot open"},
      {{"--config=" + node.path("good.toml")}, 2, "nonsense"},
      {{url, "--cgroup-root=" + node.path("none")}, 1, "none: No such file"},
      {{url, "--spool=" + node.path("spool")}, 1, "another agent is using the spool"},
      {{url, "--spool=" + node.path("token/x")}, 1, "cannot keep a spool"},
      {{url, "--spool=" + node.path("s2"), "--token-file=" + node.path("empty")},
       1,
       "does not hold a token"}};
  for (auto [words, code, text] : cases) {
    // One that starts after all must keep to this test's own files.
    words.insert(words.begin(), {"timeout", "30", "env", "-i", "JOBFIT_TOKEN=secret", JOBFIT_AGENT,
                                 "--config=/dev/null", "--spool=" + node.path("other"),
                                 "--cgroup-root=" + node.roots().cgroups});
    const Outcome outcome = run_command(words);
    EXPECT_EQ(outcome.code, code) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(text));
  }
  EXPECT_THAT(output_of(run_command({JOBFIT_AGENT, "--help"})), HasSubstr("Examples:"));
  EXPECT_THAT(split_words(output_of(run_command({JOBFIT_AGENT, "--version"}))),
              ElementsAre("jobfit-agent", testing::_));
}

}  // namespace
}  // namespace jobfit::agent
