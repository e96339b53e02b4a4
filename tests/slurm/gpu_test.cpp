// Real Slurm hands out n2's device files, and the scripted NVML says what happens on them.

#include "base/text.h"
#include "formats/series_codec.h"
#include "formats/spool.h"
#include "slurm/background.h"

namespace jobfit {
namespace {

using testing::HasSubstr;
using testing::Not;

class GpuLab : public LabTest {
 protected:
  void prepare() override {
    alice.write("lib/libnvidia-ml.so.1", contents_of(JOBFIT_FAKE_NVML "/libnvidia-ml.so.1"));
    const std::string devices = environment_value("SLURM_LAB_DIR").value_or("") + "/dev/gpu";
    // Two cards, and a third as two instances. Alice's process is on whichever she names.
    const std::string script = alice.write(
        "nvml", fmt::format(R"(card uuid=GPU-0 name=A100 minor=0 memory=4000 busy=90 file={0}0
process pid=@{1}0 memory=1500
card uuid=GPU-1 name=A100 minor=1 memory=4000 busy=90 file={0}1
process pid=@{1}1 memory=1500
card uuid=GPU-2 name=A100 minor=2 memory=4000
mig uuid=MIG-2 name=A100_MIG_2g.10gb instance=1 memory=1000 file={0}2
mig uuid=MIG-3 name=A100_MIG_2g.10gb instance=2 memory=1000 file={0}3
)",
                            devices, alice.path("on")));
    with_nvml =
        fmt::format("LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH FAKE_NVML={} ", alice.path("lib"), script);
  }

  /// The GPU that Slurm gave, once the job has written it to "given".
  static std::string given(const LabUser& user) {
    eventually("the job's start", [&] { return user.read("given").ends_with('\n'); });
    return std::string(trim(user.read("given")));
  }

  std::string with_nvml;
};

TEST_F(GpuLab, AgentChargesWhatSlurmGave) {
  add_agent();
  const Background agent(
      root, "agent",
      "env " + with_nvml +
          "jobfit-agent --config /dev/null --node n2 --interval 1 --listen 127.0.0.1:0");
  const std::string url = agent.url();

  const std::string busy =
      alice.submit({"-p", "gpu", "--gres=gpu:a100:1", "--wrap",
                    "echo $$ >on$SLURM_JOB_GPUS; echo $SLURM_JOB_GPUS >given; sleep 600"});
  const std::string card = "GPU-" + given(alice);
  // It has no process on its instance, and one of its steps names Alice's card as well.
  const std::string idle = bob.submit(
      {"-p", "gpu", "--gres=gpu:2g.10gb:1", "--wrap",
       fmt::format("srun env CUDA_VISIBLE_DEVICES={} SLURM_STEP_GPUS=$SLURM_JOB_GPUS,{} sh -c "
                   "'echo $SLURM_JOB_GPUS >given; sleep 600'",
                   card, given(alice))});
  const std::string instance = "MIG-" + given(bob);

  const auto line = [](const char* name, const std::string& job, const std::string& uuid) {
    return fmt::format(R"(jobfit_job_gpu_{}{{node="n2",slurm_job="{}",uuid="{}"}})", name, job,
                       uuid);
  };
  std::string page;
  for (const std::string& wanted :
       {line("busy_ratio", busy, card) + " 0.9\n", line("memory_bytes", busy, card) + " 1500\n",
        line("busy_ratio", idle, instance) + " 0\n",
        line("memory_size_bytes", idle, instance) + " 1000\n"}) {
    eventually(wanted, [&] {
      page = fetch(root, url);
      return page.find(wanted) != std::string::npos;
    });
  }
  EXPECT_THAT(page, Not(HasSubstr(line("memory_size_bytes", idle, card))));
  EXPECT_THAT(page, Not(HasSubstr(line("memory_size_bytes", busy, instance))));
}

TEST_F(GpuLab, RunSpoolsTheJobsGpusAndSumsUpTheCommands) {
  alice.write("work",
              "#!/bin/sh\n: >nvml.reads; echo $$ >on0\n"
              "while [ $(wc -c <nvml.reads) -lt 4 ]; do sleep 0.1; done\n");
  const std::string job = alice.submit({"-p", "gpu", "--gres=gpu:a100:2,gpu:2g.10gb:1", "-o", "out",
                                        "--wrap", with_nvml + "jobfit --json run -- ./work"});
  ASSERT_EQ(await_end(job), "COMPLETED");
  const auto report = nlohmann::json::parse(alice.read("out"));
  ASSERT_EQ(report["gpus"].size(), 1) << report;
  EXPECT_EQ(report["gpus"][0]["mem_peak_bytes"], 1500);

  std::map<std::string, GpuUse> held;
  for (const std::string& record :
       must(formats::read_spool(report["spool"], formats::kLargestSpoolRecord)).records) {
    for (const Chunk& chunk :
         record.starts_with('C') ? must(formats::decode_batch(record.substr(1))) : Batch()) {
      for (const GpuUse& use : chunk.samples.at(0).gpus) {
        held[use.uuid][GpuMetric::kBusy] =
            std::max(held[use.uuid][GpuMetric::kBusy], use[GpuMetric::kBusy]);
      }
    }
  }
  EXPECT_EQ(held.size(), 3);
  EXPECT_GT(held["GPU-0"][GpuMetric::kBusy], 0);
  EXPECT_EQ(held["GPU-1"][GpuMetric::kBusy], 0);
  EXPECT_EQ(held["MIG-2"][GpuMetric::kBusy], 0);
}

TEST_F(GpuLab, AFewMeasuredRunsAreShownAndAdvisedOntoASlice) {
  alice.write("nvml",
              fmt::format(R"(card uuid=GPU-0 name=A100 minor=0 memory={0} busy=20 power=100000
process pid=@{1}0 memory={2}
card uuid=GPU-1 name=A100 minor=1 memory={0} busy=20 power=100000
process pid=@{1}1 memory={2}
)",
                          40 * kGiB, alice.path("on"), 3 * kGiB));
  alice.write("job.sh", fmt::format("#!/bin/sh\n#SBATCH -p gpu --gres=gpu:a100:1 -J {}\n"
                                    "echo $$ >on$SLURM_JOB_GPUS; sleep 6\n",
                                    unique("fit")));
  Words jobs;
  while (jobs.size() < 4) {
    jobs.push_back(job_id_in(output_of(alice.shell(with_nvml + "jobfit sbatch --measure job.sh"))));
  }
  for (const std::string& job : jobs) {
    ASSERT_EQ(await_end(job), "COMPLETED");
  }
  alice.output({"jobfit", "sync", "--since", "1h", "--no-train"});
  const nlohmann::json shown = alice.json({"show", jobs[0]})["jobs"][0];
  EXPECT_EQ(shown["gpu_card_peak_bytes"], 3 * kGiB) << shown;
  EXPECT_EQ(shown["gpus_used"], 1);
  EXPECT_THAT(alice.output({"jobfit", "show", jobs[0]}),
              testing::ContainsRegex("GPU memory \\(peak\\) +40G +3G"));
  const nlohmann::json advice = alice.json({"advise", "job.sh"});
  EXPECT_THAT(advice["sbatch_flags"].get<Words>(), testing::Contains("--gres=gpu:2g.10gb:1"))
      << advice;
}

}  // namespace
}  // namespace jobfit
