#include "base/text.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Sbatch : public LabTest {
 protected:
  /// A job that holds 150M for three seconds.
  void write_job(std::string_view options) const {
    alice.write("job.sh", fmt::format("#!/bin/sh\n#SBATCH -J {} {}\nexec python3 -c "
                                      "'import time; x = bytearray(150 << 20); time.sleep(3)'\n",
                                      unique("fold"), options));
  }
  void run_job(int times, const std::string& ending) const {
    Words jobs;
    for (int run = 0; run < times; ++run) {
      jobs.push_back(job_id_in(alice.output({"jobfit", "sbatch", "job.sh"})));
    }
    for (const std::string& job : jobs) {
      ASSERT_EQ(await_end(job), ending);
    }
    sync();
  }
  void sync() const { alice.output({"jobfit", "sync", "--since", "1h"}); }
  [[nodiscard]] json shown(const std::string& job) const {
    return alice.json({"show", job})["jobs"].at(0);
  }
  /// What Slurm made of a held job, less what differs from one to the next.
  [[nodiscard]] std::string as_queued(const Outcome& outcome) const {
    return alice.output({"squeue", "-h", "-j", job_id_in(output_of(outcome)), "-o",
                         "%j %C %D %m %l %P %q %K %k %o"});
  }
};

TEST_F(Sbatch, AnOversizedJobCompletesInAMuchSmallerAllocation) {
  write_job("--mem=1800M -t 50");
  run_job(4, "COMPLETED");
  const std::string script = alice.read("job.sh");
  const Outcome applied = alice.run({"jobfit", "sbatch", "--apply", "job.sh"});
  EXPECT_THAT(applied.err, HasSubstr("in place of 1800M and 00:50:00"));
  const std::string job = job_id_in(applied.out);
  // With nothing printed, the job is known by its name and time.
  EXPECT_EQ(alice.output({"jobfit", "sbatch", "--apply", "--quiet", "--wait", "job.sh"}), "");
  EXPECT_EQ(await_end(job), "COMPLETED");
  await_end(std::to_string(std::stoi(job) + 1));
  sync();
  EXPECT_LT(shown(job)["mem_request_bytes"].get<int64_t>(), 450 * kMiB);
  EXPECT_LE(shown(job)["time_limit_s"].get<int64_t>(), 300);
  EXPECT_EQ(shown(job)["original_mem_bytes"], 1800 * kMiB);
  EXPECT_EQ(alice.read("job.sh"), script);
  const json saved = alice.json({"report", "--name", unique("fold")})["advice"];
  EXPECT_EQ(saved["applied_jobs"], 2);
  EXPECT_GT(saved["saved_memory_byte_s"], 2L * 3 * 1350 * kMiB);
  EXPECT_EQ(saved["memory_kills"], 0);
}

TEST_F(Sbatch, AJobThatRanOutOfMemoryIsWarnedAboutAndCompletesWithTheAdvice) {
  write_job("--mem=120M -t 5");
  run_job(1, "OUT_OF_MEMORY");
  const Outcome applied = alice.run({"jobfit", "sbatch", "--apply", "job.sh"});
  EXPECT_THAT(applied.err, HasSubstr("ran out of memory with 120M"));
  const std::string job = job_id_in(applied.out);
  EXPECT_EQ(await_end(job), "COMPLETED");
  sync();
  EXPECT_EQ(alice.json({"report", "--name", unique("fold")})["advice"]["kills_averted"], 1);
}

TEST_F(Sbatch, AnArraysElementsTeachTheNeedOfALargerInput) {
  alice.write("load.py",
              "import sys, time\ndata = open(sys.argv[1], 'rb').read() * 20\ntime.sleep(3)\n");
  alice.write("job.sh", fmt::format("#!/bin/bash\n#SBATCH -J {} --mem=900M -t 9\n"
                                    "python3 load.py in.$SLURM_ARRAY_TASK_ID\n",
                                    unique("load")));
  alice.output({"sh", "-c", "for n in 2 3 4 5 15; do head -c ${n}M /dev/zero >in.$n; done"});
  const std::string array =
      job_id_in(alice.output({"jobfit", "sbatch", "--wait", "--array=2-5", "job.sh"}));
  const std::string plain = alice.submit({"--array=2", "job.sh"});
  await_end(array + "_5");
  await_end(plain + "_2");
  sync();
  EXPECT_EQ(shown(array + "_3")["input_bytes"], 3 * kMiB);
  EXPECT_THAT(shown(plain + "_2")["traits"].dump(), HasSubstr("p:python load.py"));
  EXPECT_THAT(alice.output({"jobfit", "advise", "--array=2,15", "job.sh"}),
              HasSubstr("input is 3 times the largest seen"));
  const std::string larger =
      job_id_in(alice.output({"jobfit", "sbatch", "--apply", "--array=2,15", "job.sh"}));
  EXPECT_EQ(await_end(larger + "_15"), "COMPLETED");
}

TEST_F(Sbatch, SlurmAcceptsWhatIsAdvisedToEachUser) {
  for (const LabUser* user : {&alice, &carol}) {
    user->output({"jobfit", "sync", "--since", "1h"});
    for (const Words& request : {Words{"-t", "5-0"}, Words{"-t", "3:00:00", "--gres=gpu:a100:1"},
                                 Words{"--mem=1T"}, Words{"-p", "gpu", "-t", "20:00:00"}}) {
      Words words = request;
      words.insert(words.end(), {"-H", "-J", unique("new"), "--wrap", "true"});
      Words asking = words;
      asking.insert(asking.begin(), "advise");
      const json advice = user->json(asking);
      EXPECT_THAT(advice["warnings"].dump(), HasSubstr("as written, the job would not start"));
      const Words flags = advice["sbatch_flags"];
      words.insert(words.end(), flags.begin(), flags.end());
      user->output({"scancel", user->submit(words)});
      EXPECT_EQ(advice["site"]["qos"] == "long", user == &alice && request[0] != "--mem=1T");
    }
  }
}

TEST_F(Sbatch, SlurmAcceptsTheAdvisedGpus) {
  const std::string name = unique("train");
  std::string history =
      "id,user,name,submit,start,end,state,cpus,nodes,gpus,gpu_model,mem_request_bytes,"
      "time_limit_s,mem_peak_bytes,gpu_time_s,gpu_card_peak_bytes,gpus_used\n";
  for (int run = 1; run <= 10; ++run) {
    history += fmt::format("{0},alice,{1},{2},{2},{3},COMPLETED,2,1,2,a100,{4},3600,{5},60,{6},1\n",
                           900000 + run, name, 1700000000 + 1000 * run, 1700000600 + 1000 * run,
                           400 * kMiB, 100 * kMiB, 4 * kGiB);
  }
  alice.output({"jobfit", "import", "--strict", "-"}, history);
  sync();
  for (const char* gpus :
       {"--gres=gpu:a100:2 --mem=400M", "--gres=gpu:2 --mem=400M",
        "--gpus=a100:2 --mem-per-gpu=200M", "--gpus-per-node=a100:2 --cpus-per-gpu=1 --mem=400M",
        "-n1 --gpus-per-task=a100:2 --mem=400M"}) {
    alice.write("job.sh",
                fmt::format("#!/bin/sh\n#SBATCH -J {} -p gpu -t 60 {}\ntrue\n", name, gpus));
    alice.output({"jobfit", "advise", "--write", "job.sh"});
    const std::string job = alice.submit({"job.sh"});
    EXPECT_EQ(await_end(job), "COMPLETED") << alice.read("job.sh");
    EXPECT_THAT(accounted(job, "AllocTRES"),
                testing::AllOf(HasSubstr("gres/gpu:2g.10gb=1"), HasSubstr("gres/gpu=1")))
        << alice.read("job.sh");
  }
}

TEST_F(Sbatch, EveryFormOfSubmissionPassesThrough) {
  // With no program in it, no earlier job can speak for it.
  alice.write("job.sh", fmt::format("#!/bin/sh\n#SBATCH -J {} -t 7\ntrue\n", unique("idle")));
  sync();
  const std::string script = alice.read("job.sh");
  for (Words words : {Words{"job.sh", "--json", "a b"}, Words{"--parsable", "--comment", "--apply"},
                      Words{"--wrap", "echo 'a'", "-c2", "-J", unique("wrap")},
                      Words{"--array=1-3%2", "--mem-per-c=9", "job.sh"},
                      Words{"-n1", ":", "-n2", "-t3", "job.sh"}, Words{"--", "job.sh"}}) {
    words.insert(words.begin(), {"sbatch", "--hold"});
    const std::string plain = as_queued(alice.run(words, script));
    words.insert(words.begin(), "jobfit");
    words.insert(words.begin() + 2, "--apply");
    EXPECT_EQ(as_queued(alice.run(words, script)), plain) << join(words, " ");
  }
  for (const std::string line : {"--version", "--bad-option job.sh", "missing.sh", "-p none job.sh",
                                 "--test-only job.sh", "--wait --quiet --wrap 'exit 7'"}) {
    const Outcome plain = alice.shell("sbatch " + line);
    const Outcome wrapped = alice.shell("jobfit sbatch " + line);
    EXPECT_EQ(wrapped.code, plain.code) << line;
    EXPECT_EQ(wrapped.out, plain.out) << line;
  }
}

TEST_F(Sbatch, AFullDiskCostsOnlyTheAdvice) {
  write_job("--mem=120M -t 5");
  run_job(1, "OUT_OF_MEMORY");
  alice.output({"mkdir", "small"});
  root.output({"mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", alice.path("small")});
  afterwards({"umount", "--lazy", alice.path("small")});
  alice.shell("cp .local/share/jobfit/jobfit.db small/; cat /dev/zero >small/filler");
  const Outcome outcome =
      alice.run({"jobfit", "sbatch", "--db", "small/jobfit.db", "--apply", "--hold", "job.sh"});
  EXPECT_THAT(outcome.err, HasSubstr("goes as written"));
  EXPECT_EQ(alice.output({"squeue", "-h", "--me", "-n", unique("fold"), "-o", "%i %m"}),
            job_id_in(outcome.out) + " 120M\n");
}

}  // namespace
}  // namespace jobfit
