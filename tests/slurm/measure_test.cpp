#include <filesystem>

#include "base/text.h"
#include "support/lab.h"

namespace jobfit {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

/// Holds that many megabytes for two seconds.
constexpr const char* kHoldInPerl =
    "#!/usr/bin/perl\nvec($held, $ARGV[0] << 20, 8) = 1; sleep 2;\n";

auto about(int64_t megabytes) {
  return AllOf(Ge(megabytes * kMiB), Le((megabytes + 25) * kMiB));
}

class Measure : public LabTest {
 protected:
  std::string measured(Words words, std::string_view input = "") const {
    words.insert(words.begin(), {"jobfit", "sbatch", "--measure"});
    const Outcome outcome = alice.run(words, input);
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("not be measured")));
    return job_id_in(output_of(outcome));
  }
  void sync() const {
    EXPECT_EQ(alice.json({"sync", "--since", "1h", "--no-train"})["warnings"], json::array());
  }
  [[nodiscard]] json shown(const std::string& job) const {
    return alice.json({"show", job})["jobs"];
  }
  [[nodiscard]] int64_t files() const {
    std::error_code absent;
    return std::distance(fs::directory_iterator(alice.path(".local/share/jobfit/spool"), absent),
                         {});
  }
  [[nodiscard]] std::string output(const std::string& job) const {
    return alice.read(fmt::format("slurm-{}.out", job));
  }
};

TEST_F(Measure, WhyGivesACommandThatOutlastsTheCopy) {
  const std::string hold = alice.write("hold", kHoldInPerl);
  for (const auto& [job, ending] :
       {std::pair(measured({"--mem=40M", "hold", "200"}), " " + hold + " 200"),
        {measured({"--mem=40M", "--wrap", "./hold 200"}), " --wrap './hold 200' --mem="}}) {
    await_end(job);
    EXPECT_THAT(alice.json({"why", job})["failures"][0]["command"].dump(),
                AllOf(HasSubstr(ending), testing::Not(HasSubstr("attach"))));
  }
}

TEST_F(Measure, TheJobIsAsWithoutItInEveryForm) {
  const std::string shell = R"sh(#!/bin/bash -eu
#SBATCH --mem=150M
  # A comment.
#SBATCH --time=7
echo "${SLURM_JOB_NAME:-} $LINENO $# ${1:-} $(ps -o comm= $PPID)"; sleep 1 & wait
#SBATCH --time=9
env | grep -vE '^(SLURM|HOSTNAME=|_=)' | sort | cksum; exit 3
)sh";
  alice.write("job.sh", shell);
  alice.write("job.py", R"(#!/usr/bin/env python3
#SBATCH -J snake --mem=150M
import os, sys, time
time.sleep(1)
print(os.environ["SLURM_JOB_NAME"], sys._getframe().f_lineno, sys.argv[1:], sys.flags)
sys.exit(4)
)");
  std::vector<std::pair<std::string, std::string>> jobs;
  for (const Words& words :
       std::vector<Words>{{"job.sh", "a b", "--measure"},
                          {},
                          {"job.py", "a b", "$c"},
                          {"--wrap", "sleep 1; echo $SLURM_JOB_NAME; exit 5"}}) {
    jobs.emplace_back(alice.submit(words, shell), measured(words, shell));
  }
  for (const auto& [plain, watched] : jobs) {
    EXPECT_EQ(await_end(watched), await_end(plain));
    EXPECT_NE(output(plain), "");
    EXPECT_EQ(output(watched), output(plain));
    const char* fields = "JobName,ReqMem,Timelimit,ExitCode";
    EXPECT_EQ(accounted(watched, fields), accounted(plain, fields));
  }
  EXPECT_EQ(files(), std::ssize(jobs));
  EXPECT_EQ(alice.read("job.sh"), shell);
}

TEST_F(Measure, SignalsReachTheScriptOnceAndSyncWaitsForTheEnd) {
  alice.write("hold", kHoldInPerl);
  const std::string job = measured({"--mem=400M"}, R"(#!/bin/bash
trap 'echo usr1' USR1
./hold 200; head -c 100M /dev/zero >cache; echo ready
until [[ -e go ]]; do sleep 0.1; done
sleep 1
)");
  eventually("the script's trap", [&] { return output(job) == "ready\n"; });
  alice.output({"scancel", "--batch", "--signal=USR1", job});
  eventually("the signal", [&] { return output(job) != "ready\n"; });
  sync();
  EXPECT_EQ(files(), 1);
  alice.write("go", "");
  EXPECT_EQ(await_end(job), "COMPLETED");
  EXPECT_EQ(output(job), "ready\nusr1\n");
  // Slurm may have killed the watcher before it could close its file.
  alice.output(
      {"find", ".local/share/jobfit/spool", "-type", "f", "-exec", "touch", "-d-1hour", "{}", "+"});
  sync();
  EXPECT_EQ(files(), 0);
  EXPECT_EQ(shown(job)[0]["mem_source"], "agent");
  EXPECT_THAT(shown(job)[0]["mem_peak_bytes"].get<int64_t>(), about(200));
}

TEST_F(Measure, TheJobRunsWhereJobfitIsMissing) {
  alice.output({"sh", "-c", "cp $(command -v jobfit) gone"});
  const std::string job = job_id_in(
      alice.output({"./gone", "sbatch", "--measure", "--hold"}, "#!/bin/sh -e\necho ran\n"));
  alice.output({"rm", "gone"});
  alice.output({"scontrol", "release", job});
  EXPECT_EQ(await_end(job), "COMPLETED");
  EXPECT_EQ(output(job), "ran\n");
  EXPECT_EQ(files(), 0);
  alice.environment["TMPDIR"] = "/no/such/folder";
  const Outcome outcome =
      alice.run({"jobfit", "sbatch", "--measure", "--hold", alice.write("job.sh", "#!/bin/sh\n:")});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("will not be measured"));
}

TEST_F(Measure, TasksOnSeveralNodesCountOnce) {
  alice.write("hold", kHoldInPerl);
  const std::string job =
      alice.submit({"--nodes=2", "--ntasks=4", "--ntasks-per-node=2", "--mem=400M", "--wrap",
                    "srun jobfit run --quiet ./hold 100"});
  EXPECT_EQ(await_end(job), "COMPLETED");
  EXPECT_EQ(output(job), "");
  EXPECT_EQ(files(), 2);
  EXPECT_FALSE(fs::exists(alice.path(".local/share/jobfit/jobfit.db")));
  sync();
  const json record = shown(job)[0];
  EXPECT_EQ(record["mem_source"], "agent");
  EXPECT_THAT(record["mem_node_peak_bytes"].get<int64_t>(), about(200));
  EXPECT_THAT(record["mem_peak_bytes"].get<int64_t>(), AllOf(Ge(200 * kMiB), Le(450 * kMiB)));
  EXPECT_EQ(files(), 0);
}

TEST_F(Measure, OneCommandIsNotTakenForTheWholeJob) {
  alice.write("hold", kHoldInPerl);
  Words jobs;
  for (const char* line :
       {"./hold 300; jobfit run ./hold 20", "jobfit run ./hold 20; ./hold 300"}) {
    jobs.push_back(alice.submit({"--mem=500M", "--wrap", line}));
  }
  for (const std::string& job : jobs) {
    EXPECT_EQ(await_end(job), "COMPLETED");
  }
  EXPECT_EQ(files(), 2);
  sync();
  for (const std::string& job : jobs) {
    EXPECT_GE(shown(job)[0]["mem_peak_bytes"].get<int64_t>(), 300 * kMiB);
  }
}

TEST_F(Measure, ArrayElementsAndRequeuedAttemptsEachHaveTheirOwn) {
  alice.write("hold", kHoldInPerl);
  const std::string array = measured({"--array=1-2", "--mem=500M"}, R"sh(#!/bin/bash
./hold $((100 * SLURM_ARRAY_TASK_ID + 200 * ${SLURM_RESTART_COUNT:-0}))
if [[ $SLURM_ARRAY_TASK_ID == 1 && -z $SLURM_RESTART_COUNT ]]; then touch waiting; sleep 600; fi
)sh");
  const std::string first = array + "_1";
  eventually("the first attempt", [&] { return fs::exists(alice.path("waiting")); });
  alice.output({"scontrol", "requeue", first});
  await_state(first, "PENDING");
  eventually("the second attempt", [&] {
    root.run({"scontrol", "update", "JobId=" + first, "StartTime=now"});
    return files() == 3;
  });
  sync();
  eventually("its end", [&] { return await_end(first) == "COMPLETED"; });
  await_end(array + "_2");
  sync();
  const json attempts = shown(first);
  ASSERT_EQ(attempts.size(), 2);
  for (const auto& [record, megabytes] :
       {std::pair(attempts[0], 100), {attempts[1], 300}, {shown(array + "_2")[0], 200}}) {
    EXPECT_EQ(record["mem_source"], "agent") << megabytes;
    EXPECT_THAT(record["mem_peak_bytes"].get<int64_t>(), about(megabytes));
  }
}

}  // namespace
}  // namespace jobfit
