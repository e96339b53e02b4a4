#include "base/file.h"
#include "base/text.h"
#include "support/expect.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr std::string_view kSnakefile = R"(
rule fill:
    output: "{sample}.filled"
    benchmark: "benchmarks/fill/{sample}.tsv"
    resources: mem_mb=3000, runtime=50
    shell: """python3 -c 'import time; held = b"x" * (60 << 20); time.sleep(2)'; touch {output}"""

rule count:
    output: "{sample}.counted"
    benchmark: repeat("benchmarks/{sample}.count.benchmark.txt", 3)
    resources: mem_mb=3000, runtime=50
    shell: "sleep 2; touch {output}"

rule once:
    output: "{sample}.once"
    benchmark: "benchmarks/once/{sample}.tsv"
    resources: mem_mb=900, runtime=40
    shell: "touch {output}"
)";

constexpr std::string_view kComputation = R"(
import json, os, time
from distributed import Client
from workers import make_cluster

def describe(count):
    time.sleep(2)  # A job of 0 s is no past worker.
    return [sum(range(count)), os.environ["SLURM_JOB_ID"], os.environ["CUDA_VISIBLE_DEVICES"]]

with make_cluster(scheduler_options={"host": "127.0.0.1", "dashboard_address": None},
                  death_timeout=300) as cluster, Client(cluster) as client:
    print(json.dumps(client.submit(describe, 1001, resources={"GPU": 1}).result(timeout=400)))
)";

class CampaignEngines : public LabTest {};

TEST_F(CampaignEngines, SnakemakeSubmitsWithTheEmittedProfile) {
  if (alice.shell("command -v snakemake").code != 0) {
    SKIP_OR_FAIL("snakemake is not installed: run scripts/install-packages test");
  }
  alice.write("Snakefile", kSnakefile);
  alice.output({"snakemake", "--cores", "5", "--scheduler", "greedy", "a.filled", "b.filled",
                "c.filled", "a.counted", "a.once"});
  alice.output({"jobfit", "sync", "--since", "1h"});
  alice.output({"bash", "-c", "jobfit import --strict benchmarks/*/*.tsv benchmarks/*.txt"});
  const json plans = alice.json({"emit", "snakemake", "-o", "sized"})["processes"];
  ASSERT_EQ(plans.size(), 3U);

  const Outcome run = alice.run(
      {"timeout", "400", "snakemake", "--profile", "sized", "--slurm", "--jobs", "3", "--scheduler",
       "greedy", "--max-status-checks-per-second", "1", "d.filled", "d.counted", "d.once"});
  ASSERT_EQ(run.code, 0) << run.err << alice.shell("tail -n 30 .snakemake/slurm_logs/*/*").out;
  for (const json& plan : plans) {
    const std::string rule = plan["name"];
    const std::string job = job_id_in(alice.output({"ls", ".snakemake/slurm_logs/rule_" + rule}));
    EXPECT_EQ(await_end(job), "COMPLETED") << rule;
    const Bytes memory = must(parse_memory_option(accounted(job, "ReqMem")));
    const int64_t seconds = 60 * parse_integer(accounted(job, "TimelimitRaw")).value_or(0);
    if (rule == "once") {
      EXPECT_EQ(plan["sized"], false);
      EXPECT_EQ(memory, Bytes(900 * kMiB));
      EXPECT_EQ(seconds, 2400);
    } else {
      EXPECT_EQ(plan["memory"]["attempts_bytes"], json::array({memory.count()})) << rule;
      EXPECT_EQ(plan["time"]["attempts_s"], json::array({seconds})) << rule;
      EXPECT_LT(memory, Bytes(3000 * kMiB)) << rule;
    }
  }
}

TEST_F(CampaignEngines, DaskComputesOnTheEmittedWorkers) {
  const Outcome installed = run_command({JOBFIT_SOURCE_DIR "/tests/lab/pythons", "dask"});
  if (installed.code == 77) {
    GTEST_SKIP() << installed.err;
  }
  // The cache may lie in a home that the lab's users cannot enter. The lab has its own mounts.
  const std::string place = "/run/" + unique("dask");
  root.output({"mkdir", place});
  root.output({"mount", "--bind", fmt::format("{}/dask", trim(output_of(installed))), place});
  afterwards({"umount", "--lazy", place});

  alice.output({"jobfit", "sync", "--since", "1h"});
  const json emitted =
      alice.json({"emit", "dask", "--name", unique("none"), "--memory", "1100M", "--gpus", "a100:1",
                  "--queue", "gpu", "--walltime", "3:00:00", "-o", "workers.py"});
  EXPECT_EQ(emitted["adapt"]["maximum_jobs"], 4);
  alice.environment["PYTHONPYCACHEPREFIX"] = alice.path("compiled");
  const json result =
      json::parse(alice.output({place + "/bin/python", alice.write("compute.py", kComputation)}));
  EXPECT_EQ(result[0], 500500);
  EXPECT_NE(result[2], "");

  const std::string job = result[1];
  await_end(job);
  EXPECT_EQ(accounted(job, "ReqMem"), "1100M");
  EXPECT_EQ(accounted(job, "Timelimit"), "01:00:00");
  EXPECT_EQ(accounted(job, "Partition"), "gpu");
  EXPECT_EQ(accounted(job, "QOS"), "normal");
  EXPECT_EQ(accounted(job, "Account"), "physics");
  EXPECT_THAT(accounted(job, "AllocTRES"), HasSubstr("gres/gpu:a100=1"));

  // With no flag, the worker that has run speaks.
  alice.output({"jobfit", "sync"});
  EXPECT_EQ(alice.json({"emit", "dask", "--search", job})["settings"], emitted["settings"]);
}

}  // namespace
}  // namespace jobfit
