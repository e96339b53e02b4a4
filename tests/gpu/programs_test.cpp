// The real agent, jobfit run and gpu-check, loading the scripted NVML.

#include <mutex>

#include "base/text.h"
#include "formats/series_codec.h"
#include "net/server.h"
#include "support/agent_fixture.h"
#include "support/program.h"

namespace jobfit {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string kCard =
    "card uuid=GPU-a name=NVIDIA_A100 minor=0 memory=42949672960 busy=70 power=250000 "
    "limit=400000 default_limit=400000 clock=1200 top_clock=1410 temperature=61 throttle=4 ecc=0";
const std::string kOtherCard = "card uuid=GPU-b name=NVIDIA_A100 minor=1 memory=1024 busy=5";

constexpr std::string_view kExporterPage = R"(# HELP DCGM_FI_PROF_SM_ACTIVE Made up for this test.
# TYPE DCGM_FI_PROF_SM_ACTIVE gauge
DCGM_FI_PROF_SM_ACTIVE{gpu="0",UUID="GPU-a",device="nvidia0",modelName="NVIDIA A100"} 0.420000
DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="0",UUID="GPU-a",device="nvidia0"} 0.010000
DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="1",UUID="GPU-b",GPU_I_PROFILE="2g.10gb",GPU_I_ID="5"} 0.330000
)";

/// The probes that read this script, whoever's children they are.
std::vector<int> probes_of(const std::string& script) {
  std::vector<int> pids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string folder = entry.path();
    if (contents_of(folder + "/comm") == "jobfit-gpu\n" &&
        contents_of(folder + "/environ").find(script) != std::string::npos) {
      pids.push_back(std::stoi(entry.path().filename()));
    }
  }
  return pids;
}

class Scripted : public AgentFixture {
 protected:
  void TearDown() override {
    AgentFixture::TearDown();
    eventually("the probe's end", [&] { return probes_of(script).empty(); });
  }

  void play(const std::string& text) const { must(replace_file(script, text)); }

  void start(const Words& more = {}, const std::string& library = JOBFIT_FAKE_NVML) {
    start_agent(
        {"env", "-i", "JOBFIT_TOKEN=secret", "LD_LIBRARY_PATH=" + library, "FAKE_NVML=" + script},
        {"--server=" + server.url(), "--node=n"}, more);
  }

  /// The evidence that reaches the server.
  std::string await_flag(const std::string& uuid, const std::string& kind) {
    std::string evidence;
    eventually(kind, [&] {
      const std::scoped_lock lock(mutex);
      evidence = flags[{uuid, kind}];
      return !evidence.empty();
    });
    return evidence;
  }

  /// Job 1, with the process FakeNode::kPid.
  void put_job(const std::string& gpus = "") const {
    node.put(fmt::format("proc/{}", FakeNode::kPid),
             {{"cgroup", "0::/system.slice/slurmstepd.scope/job_1/step_batch/user/task_0\n"},
              {"environ", fmt::format("SLURM_JOB_ID=1{0}SLURM_JOB_GPUS={1}{0}", '\0', gpus)}});
    node.put_job("job_1");
  }

  net::Response answer(const net::Request& request) {
    if (request.path == "/metrics") {
      return {exporter_status, "text/plain", std::string(kExporterPage)};
    }
    const std::scoped_lock lock(mutex);
    for (const Chunk& chunk : must(formats::decode_batch(request.body))) {
      EXPECT_EQ(chunk.cards.empty(), !chunk.stream.job_id.empty());
      for (const Card& card : chunk.cards) {
        EXPECT_TRUE(chunk.last && chunk.samples.empty() && chunk.stream.node == "n");
        flags[{card.uuid, "model"}] = card.model;
        for (const GpuFlag& flag : card.flags) {
          flags[{card.uuid, flag.kind}] = flag.evidence;
        }
      }
      for (const Sample& sample : chunk.samples) {
        ++samples;
        for (const GpuUse& use : sample.gpus) {
          peak = std::max(peak.load(), use[GpuMetric::kMemory].value_or(0));
        }
      }
    }
    return {};
  }

  const std::string script = node.path("nvml");
  const std::string process = fmt::format("\nprocess pid={} memory=", FakeNode::kPid);
  std::mutex mutex;
  std::map<std::pair<std::string, std::string>, std::string> flags;
  std::atomic<int> samples = 0;
  std::atomic<int64_t> peak = 0;
  std::atomic<int> exporter_status = 200;
  net::Server server = must(net::Server::start(
      {.listen = "127.0.0.1:0"}, {.handle = [this](const net::Request& r) { return answer(r); }}));
};

TEST_F(Scripted, AgentChargesCardsAndInstancesWithDcgm) {
  play(kCard + " samples=10,20,90 remapped=3" + process + "3000\n" + kOtherCard +
       "\nmig uuid=MIG-x name=NVIDIA_A100_MIG_2g.10gb instance=5 memory=500" + process +
       "200 kind=mps\nmig uuid=MIG-y instance=6 memory=500\nmig uuid=MIG-z instance=7\n");
  put_job("0,1,2");
  start({"--dcgm-url=" + server.url() + "/metrics"});
  for (const char* line : {"job_gpu_busy_ratio{node='n',slurm_job='1',uuid='GPU-a'} 0.4\n",
                           "job_gpu_sm_active_ratio{node='n',slurm_job='1',uuid='GPU-a'} 0.42\n",
                           "job_gpu_power_watts{node='n',slurm_job='1',uuid='GPU-a'} 250\n",
                           "job_gpu_busy_ratio{node='n',slurm_job='1',uuid='MIG-x'} 0.33\n",
                           "job_gpu_memory_bytes{node='n',slurm_job='1',uuid='MIG-x'} 200\n",
                           "job_gpu_busy_ratio{node='n',slurm_job='1',uuid='MIG-y'} 0\n",
                           "node_gpu_remapped_rows{node='n',uuid='GPU-a'} 3\n",
                           "job_blocked_processes{node='n',slurm_job='1'} 0\n"}) {
    await_metric(line);
  }
  const std::string page = await_metric("model='NVIDIA A100 MIG 2g.10gb',card='GPU-b'} 1\n");
  EXPECT_THAT(page, Not(ContainsRegex("slurm_job=.1.,uuid=.(MIG-z|GPU-b)")));
  EXPECT_THAT(page, Not(HasSubstr("gpu_flag")));
  const Outcome checked = run_command({"promtool", "check", "metrics"}, page);
  EXPECT_EQ(checked.code, 0) << checked.err;
  EXPECT_EQ(await_flag("GPU-b", "model"), "NVIDIA A100");
  eventually("the job's GPU memory", [&] { return peak == 3000; });

  exporter_status = 500;
  await_said("dcgm-exporter answered 500");
  eventually("an unknown share", [&] {
    return await_metric("MIG-x").find(R"(busy_ratio{node="n",slurm_job="1",uuid="MIG-x)") ==
           std::string::npos;
  });
}

TEST_F(Scripted, AgentPrefersTheEnergyCounter) {
  play(kCard + " drawn=150000");
  start({"--interval=1"});
  await_metric("jobfit_node_gpu_power_watts{node='n',uuid='GPU-a'} 1");
}

TEST_F(Scripted, AnOldDriverAndABadFieldLoseNothingElse) {
  play(kCard + " clock=error\nprocess pid=7 memory=1" + process + "3000\nxid number=48");
  put_job();
  start({}, JOBFIT_OLD_NVML);
  const std::string page =
      await_metric("job_gpu_memory_bytes{node='n',slurm_job='1',uuid='GPU-a'} 3000\n");
  EXPECT_THAT(page, HasSubstr(R"(node_gpu_throttle_reasons{node="n",uuid="GPU-a"} 4)"));
  EXPECT_THAT(page, Not(HasSubstr("gpu_clock_hertz")));
  EXPECT_THAT(page, ContainsRegex("failures_total.collector=.nvml.. [1-9]"));
  EXPECT_THAT(await_flag("GPU-a", "xid"), HasSubstr("Xid 48"));
}

TEST_F(Scripted, ASickCardCostsOnlyItself) {
  play(kCard + "\n" + kOtherCard);
  put_job();
  start({"--gpu-timeout=2"});
  await_flag("GPU-b", "model");
  play(kCard + " hang=1\n" + kOtherCard +
       " ecc=2 remapped=1 remap_failed=1 remap_pending=1 retire_pending=1" + process +
       "77 kind=graphics");
  EXPECT_THAT(await_flag("GPU-a", "hung"), HasSubstr("has not answered about GPU 0"));
  EXPECT_THAT(
      await_flag("GPU-b", "ecc"),
      testing::AllOf(HasSubstr("2 uncorrectable memory errors"), HasSubstr("could not be remapped"),
                     HasSubstr("reset to be remapped"), HasSubstr("reset to be retired")));
  const std::string page = await_metric("node_gpu_flag{node='n',uuid='GPU-a',kind='hung'} 1\n");
  EXPECT_THAT(page, ContainsRegex("hangs_total.collector=.nvml.. [1-9]"));
  EXPECT_THAT(page, Not(HasSubstr(R"(busy_ratio{node="n",uuid="GPU-a")")));
  play(kCard + " lost=1\n" + kOtherCard + process + "88");
  await_flag("GPU-a", "lost");
  await_metric("job_gpu_memory_bytes{node='n',slurm_job='1',uuid='GPU-b'} 88\n");
}

TEST_F(Scripted, AHungDriverIsReportedAndTriedAgain) {
  play("driver hang=1\n");
  put_job();
  start({"--gpu-timeout=0.5"});
  EXPECT_THAT(await_flag("unknown", "hung"), HasSubstr("has not answered for"));
  eventually("the job's samples", [&] { return samples > 3; });
  play(kCard);
  await_metric("node_gpu_busy_ratio{node='n',uuid='GPU-a'} 0.7\n");
}

TEST_F(Scripted, NoDriverLeavesOneLineAndNoChild) {
  start();
  await_said("driver is not loaded");
  eventually("no probe", [&] { return probes_of(script).empty(); });
  EXPECT_EQ(std::ranges::count(said(), '\n'), 3) << said();
}

class ScriptedRun : public Scripted {
 protected:
  ScriptedRun() {
    program.environment["LD_LIBRARY_PATH"] = JOBFIT_FAKE_NVML;
    program.environment["FAKE_NVML"] = script;
    program.environment["PATH"] = "/usr/bin:/bin";
  }
  Program program;
  const std::string own = "\nprocess pid=@" + program.path("pid") + " memory=2147483648\n";
  /// It is on the GPU until that has been read eight times (an instance is also listed by its
  /// card).
  const std::string work =
      "rm -f pid; : >$FAKE_NVML.reads; echo $$ >pid; n=0; while [ $(wc -c <$FAKE_NVML.reads) -lt 8 "
      "] && [ $((n += 1)) -lt 600 ]; do sleep 0.1; done; cat /proc/$PPID/task/*/children; exit 3";
};

TEST_F(ScriptedRun, ChargesTheGpusOfItsOwnProcesses) {
  play(kCard + own + kOtherCard + "\nprocess pid=1 memory=5 kind=mps");
  const Outcome outcome = program.run({"--json", "run", "--", "sh", "-c", work});
  EXPECT_EQ(outcome.code, 3);
  EXPECT_EQ(split_words(outcome.out).size(), 1) << "the command is to be jobfit's only child";
  const auto report = nlohmann::json::parse(outcome.err);
  ASSERT_EQ(report["gpus"].size(), 1) << outcome.err;
  const auto& gpu = report["gpus"][0];
  EXPECT_EQ(gpu["uuid"], "GPU-a");
  EXPECT_EQ(gpu["mem_peak_bytes"], 2 * kGiB);
  EXPECT_EQ(gpu["busy_share"], 0.7);
  EXPECT_GT(gpu["energy_j"], 0);
  EXPECT_THAT(program.output({"export"}), HasSubstr("NVIDIA A100"));
}

TEST_F(ScriptedRun, GetsAnInstancesUseFromDcgm) {
  play(kOtherCard + "\nmig uuid=MIG-x name=A100_MIG_2g.10gb instance=5 memory=10737418240" + own);
  program.environment["JOBFIT_DCGM_URL"] = server.url();
  EXPECT_THAT(program.run({"run", "--", "sh", "-c", work}).err,
              HasSubstr("A100 MIG 2g.10gb: busy 33%, peak memory 2G of 10G\n"));
}

TEST_F(ScriptedRun, AHungDriverOrNoneHoldsNothingUp) {
  for (const bool hangs : {false, true}) {
    if (hangs) {
      play("driver hang=1\n");
    }
    const Outcome outcome = program.run({"--json", "run", "--", "sleep", "0.3"});
    EXPECT_EQ(outcome.code, 0);
    EXPECT_THAT(outcome.err, HasSubstr(R"("gpus":null)"));
    EXPECT_THAT(outcome.err, HasSubstr(R"("warnings":[])"));
  }
}

TEST_F(Scripted, GpuCheckTellsAgreementFromDifference) {
  play(kCard + process + "1048576000");
  const auto check = [&](const std::string& cards, const std::string& nvcc = "") {
    node.put(".", {{"smi", "#!/bin/sh\ncase $1 in --query-gpu=*) echo '" + cards +
                               "';; *) echo 'GPU-a, 1000';; esac\n"}});
    chmod(node.path("smi").c_str(), 0700);
    return run_command({"env", "LD_LIBRARY_PATH=" + std::string(JOBFIT_FAKE_NVML),
                        "FAKE_NVML=" + script,
                        std::string(JOBFIT_SOURCE_DIR) + "/scripts/gpu-check", "--rounds=1",
                        "--agent", JOBFIT_AGENT, "--nvidia-smi", node.path("smi"), "--nvcc=" + nvcc,
                        "--jobfit", node.path("profiler")});
  };
  const Outcome same =
      check("GPU-a, NVIDIA A100, 1400, 40960, 66, 243.1, 400.00, 1215, 1410, 62, 0");
  EXPECT_EQ(same.code, 0) << same.out << same.err;
  const Outcome other = check("GPU-a, NVIDIA A100, 1400, 40960, 9, 250, 400, 1200, 1410, [N/A], 0");
  EXPECT_EQ(other.code, 1);
  EXPECT_THAT(other.out, ContainsRegex("utilization.gpu +70.0 +9.0  DIFFERS"));
  EXPECT_THAT(other.out, HasSubstr("differ: 2\n"));
  EXPECT_EQ(check("").code, 2);

  // A compiler whose program does nothing, and a profiler that has seen only one of its kernels.
  node.put(".", {{"nvcc", "#!/bin/sh\ncp /bin/true \"$3\"\n"}, {"profiler", R"sh(#!/bin/sh
echo '{"traceEvents": [{"ph": "X", "name": "gpu_check_fill(int*)"}]}' >"$4")sh"}});
  chmod(node.path("nvcc").c_str(), 0700);
  chmod(node.path("profiler").c_str(), 0700);
  const Outcome kernels = check(
      "GPU-a, NVIDIA A100, 1400, 40960, 66, 243.1, 400.00, 1215, 1410, 62, 0", node.path("nvcc"));
  EXPECT_EQ(kernels.code, 1) << kernels.err;
  EXPECT_THAT(kernels.out,
              ContainsRegex("gpu_check_fill +yes +1  ok\n +gpu_check_add +no +20  DIFFERS"));
}

}  // namespace
}  // namespace jobfit
