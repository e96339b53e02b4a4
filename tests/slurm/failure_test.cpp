#include <sys/stat.h>

#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string kPython = "/usr/bin/python3 -c ";
const std::string kHog = kPython + "'b = b\"x\" * (150 << 20)'";

class Failed : public LabTest {
 public:
  std::string submit(const std::string& command, Words options = {}) const {
    options.insert(options.begin(), "--mem=100M");
    options.push_back("--wrap=" + command);
    return alice.submit(options);
  }

  void await_file(const std::string& name) const {
    eventually(name, [&] { return alice.run({"test", "-e", name}).code == 0; });
  }

  /// Both the job and its log alone must give the cause. Returns the job's failure.
  json expect_cause(const std::string& job, const std::string& cause) const {
    await_end(job);
    const std::string log = "slurm-" + job + ".out";
    SCOPED_TRACE(alice.read(log));
    EXPECT_EQ(alice.json({"why", "--log", log})["cause"], cause);
    json why = alice.json({"why", job});
    EXPECT_EQ(why["cause"], cause);
    EXPECT_THAT(why["warnings"], IsEmpty());
    EXPECT_THAT(why["failures"][0]["lines"], Not(IsEmpty()));
    return why["failures"][0];
  }

  /// Runs the failure's command from another folder, and returns the new job's id.
  [[nodiscard]] std::string submit_again(const json& failure) const {
    return job_id_in(output_of(alice.shell("cd / && " + failure["command"].get<std::string>())));
  }
};

TEST_F(Failed, RealFailuresGetTheirCauses) {
  alice.write("fail.cpp",
              "#include <vector>\nint main(int count, char**) { std::vector<char> v; if (count > "
              "1) v.resize(1L << 50); return v.at(1); }\n");
  // Outside the lab, which may be a root with no compiler.
  output_of(run_command({"g++", "-o", alice.path("fail"), alice.path("fail.cpp")}));
  ASSERT_EQ(chmod(alice.path("fail").c_str(), 0755), 0);
  const std::string slow = submit("touch slow; sleep 300", {"--time=5", "--nodelist=n1"});
  const std::string unwanted = submit("touch began; sleep 300", {"--nodelist=n2"});
  const std::string hog = submit(kHog + "\necho \"it's $?\"");
  const std::string fine = submit("echo 0 errors");
  const std::vector<std::pair<std::string, std::string>> jobs = {
      {submit("srun " + kHog), "host_oom"},
      {submit("./fail big"), "host_oom"},
      {submit("./fail"), "program_error"},
      {submit(kPython + "'import ctypes; ctypes.string_at(0)'; exit $?"), "crash"},
      {submit("srun " + kPython + "'1 / 0'"), "program_error"},
      {submit(kPython + "'import absent_module'"), "missing_software"},
      {submit("absent_command"), "missing_software"},
      {submit("srun absent_command"), "missing_software"},
      {submit(kPython + "'open(\"absent\")'; echo finished"), "missing_file"},
      {submit("touch /etc/not-mine"), "permission"},
      {submit("cp fail /dev/full"), "disk_full"},
  };
  await_file("began");
  EXPECT_TRUE(alice.json({"why", unwanted})["cause"].is_null());
  alice.output({"scancel", unwanted});
  await_file("slow");
  root.output({"scontrol", "update", "JobId=" + slow, "EndTime=now+2"});
  for (const auto& [job, cause] : jobs) {
    EXPECT_EQ(expect_cause(job, cause)["command"].is_null(), cause != "host_oom") << cause;
  }
  expect_cause(unwanted, "cancelled");
  await_end(fine);
  EXPECT_THAT(alice.output({"jobfit", "why", fine}), HasSubstr("nothing wrong"));
  const std::string again = submit_again(expect_cause(hog, "host_oom"));
  EXPECT_EQ(await_end(again), "COMPLETED");
  EXPECT_EQ(alice.read("slurm-" + again + ".out"), "it's 0\n");
  EXPECT_THAT(expect_cause(slow, "time_limit")["command"].dump(), HasSubstr("--time="));
}

TEST_F(Failed, ANodeThatFailsIsLeftOut) {
  const std::string job = submit("touch began; sleep 300", {"--nodes=2", "--no-requeue"});
  await_file("began");
  afterwards({"scontrol", "update", "NodeName=n2", "State=RESUME"});
  // The lab puts a node that is only down back in service at once.
  for (const char* state : {"State=DRAIN", "State=DOWN"}) {
    root.output({"scontrol", "update", "NodeName=n2", state, "Reason=test"});
  }
  EXPECT_THAT(expect_cause(job, "node_failure")["sbatch_flags"],
              testing::ElementsAre("--exclude=n2", "--requeue"));
}

TEST_F(Failed, APreemptedJobIsToldToRequeue) {
  configure({"PreemptType=preempt/partition_prio", "PreemptMode=CANCEL",
             "PartitionName=gpu Nodes=n2 DefaultTime=10 PriorityTier=9"});
  const std::string job = submit("touch began; sleep 300", {"--nodelist=n2", "--exclusive"});
  await_file("began");
  std::ignore = submit("true", {"--partition=gpu"});
  EXPECT_THAT(expect_cause(job, "preempted")["sbatch_flags"], testing::ElementsAre("--requeue"));
}

TEST_F(Failed, SyncReadsItsOwnUsersLogsAndTheAdviceRises) {
  const std::string name = unique("fit");
  alice.write("my logs/keep", "");
  alice.write("job.sh", "#!/bin/sh\n#SBATCH -J " + name +
                            " --mem=100M -o \"my logs/%x-%A-%2a.out\" -e %u.%j.err\n" +
                            "[ $SLURM_ARRAY_TASK_ID = 2 ] && exec cat absent\n" + kPython +
                            "'bytearray(1 << 50)'\n");
  const std::string array = alice.submit({"--array=1-3%2", "job.sh"});
  const std::string piped = submit("rm out; mkfifo out; exit 3", {"--output=out"});
  for (const std::string& job : {array + "_1", array + "_2", array + "_3", piped}) {
    EXPECT_EQ(await_end(job), "FAILED");
  }
  const auto recorded = [&](const LabUser& user) {
    return user.json({"show", array + "_3"})["jobs"][0]["failure_cause"];
  };
  const auto advised = [&](const LabUser& user) {
    return user
        .json({"advise", "--user=alice", alice.path("job.sh")})["memory"]["recommended_bytes"]
        .get<int64_t>();
  };
  root.output({"jobfit", "sync"});
  EXPECT_TRUE(recorded(root).is_null());
  EXPECT_LE(advised(root), 100 * kMiB);
  alice.output({"jobfit", "sync"});
  EXPECT_EQ(recorded(alice), "host_oom");
  EXPECT_GT(advised(alice), 100 * kMiB);

  const json why = alice.json({"why", array});
  EXPECT_EQ(why["failures"][0]["logs"][0], alice.path("my logs/" + name + "-" + array + "-01.out"));
  EXPECT_THAT(why["failures"][0]["command"].dump(), HasSubstr("--array=1,3%2 job.sh"));
  EXPECT_EQ(why["failures"][1]["cause"], "missing_file");
  EXPECT_THAT(alice.json({"why", piped})["warnings"].dump(), HasSubstr("not a regular file"));
  // Root is not led to a file of its own.
  root.output({"ln", "-sf", root.write("private", "MemoryError\n"), alice.path("out")});
  EXPECT_THAT(root.json({"why", piped})["warnings"].dump(), HasSubstr("does not belong"));
}

}  // namespace
}  // namespace jobfit
