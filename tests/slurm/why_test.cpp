#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class Why : public LabTest {
 public:
  static std::string submit(const LabUser& user, Words options) {
    options.insert(options.end(), {"--output=/dev/null", "--wrap=sleep 300"});
    return user.submit(options);
  }

  std::string run_one(const LabUser& user, const Words& options) const {
    const std::string job = submit(user, options);
    await_state(job, "RUNNING");
    return job;
  }

  /// What alice is told of her job, once Slurm gives the reason.
  [[nodiscard]] json pending(const std::string& job, const std::string& reason) const {
    eventually("the reason " + reason, [&] {
      return alice.output({"squeue", "-h", "-j", job, "-o", "%r"}).find(reason) !=
             std::string::npos;
    });
    const json why = alice.json({"why", job});
    EXPECT_EQ(why["state"], "PENDING");
    EXPECT_THAT(why["warnings"], IsEmpty());
    return why["pending"];
  }

  /// Runs as alice the printed command that has `part` in it, after which the job must start.
  void expect_starts(const std::string& job, const json& pending, const std::string& part) const {
    for (const json& remedy : pending["remedies"]) {
      const std::string command = remedy["command"].is_null() ? "" : remedy["command"];
      if (command.find(part) != std::string::npos) {
        const Outcome outcome = alice.shell(command);
        ASSERT_EQ(outcome.code, 0) << command << ": " << outcome.err;
        eventually(command + " to start the job", [&] {
          return alice.output({"squeue", "-h", "-j", job, "-o", "%T"}).starts_with("RUNNING");
        });
        return;
      }
    }
    FAIL() << "no command has " << part << ": " << pending.dump(2);
  }

  /// Sets a limit of a QoS or an account for this test. `none` is the value that lifts it.
  void set_limit(const std::string& kind, const std::string& name, const std::string& setting,
                 const std::string& value, const std::string& none = "-1") {
    afterwards({"sacctmgr", "-i", "modify", kind, name, "set", setting + "=" + none});
    root.output({"sacctmgr", "-i", "modify", kind, name, "set", setting + "=" + value});
  }

  void reserve(const std::string& name, Words settings) {
    afterwards({"sh", "-c", "scontrol delete reservation " + name + " || true"});
    settings.insert(settings.begin(), {"scontrol", "create", "reservation", "Reservation=" + name});
    root.output(settings);
  }
};

TEST_F(Why, NamesTheJobsThatHoldAQosLimitAndAQosWithRoom) {
  set_limit("qos", "normal", "MaxJobsPerUser", "1", "4");
  run_one(bob, {});
  const std::string first = run_one(alice, {"--job-name=a|b\n\x1b[2J"});
  const std::string job = submit(alice, {});
  const json why = pending(job, "QOSMaxJobsPerUserLimit");
  const json& limit = why["limit"];
  EXPECT_EQ(limit["name"], "normal");
  EXPECT_EQ(limit["limit"], 1);
  EXPECT_EQ(limit["in_use"], 1);
  ASSERT_EQ(limit["holders"].size(), 1);
  EXPECT_EQ(limit["holders"][0]["job"], first);
  const std::string text = alice.output({"jobfit", "why", job});
  EXPECT_THAT(text, HasSubstr("1 job (MaxJobsPU of QoS normal)"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  EXPECT_THAT(bob.output({"jobfit", "why", job}), HasSubstr("Only alice or an administrator"));
  expect_starts(job, why, "QOS=long");
}

TEST_F(Why, FitsAJobToWhatItsAccountHasLeft) {
  set_limit("account", "physics", "GrpTRES", "cpu=3,mem=2000", "cpu=-1,mem=-1");
  const std::string carols = run_one(carol, {"--mem=1000"});
  const std::string large = submit(alice, {"--mem=1200"});
  json why = pending(large, "AssocGrpMemLimit");
  EXPECT_EQ(why["limit"]["limit"], 2000 * kMiB);
  EXPECT_EQ(why["limit"]["in_use"], 1000 * kMiB);
  EXPECT_EQ(why["limit"]["requested"], 1200 * kMiB);
  EXPECT_EQ(why["limit"]["holders"][0]["job"], carols);
  expect_starts(large, why, "MinMemoryNode=1000");

  root.output({"scancel", carols});
  run_one(carol, {"--mem=100"});
  const std::string wide = submit(alice, {"--cpus-per-task=2", "--mem-per-cpu=100"});
  why = pending(wide, "AssocGrpCpuLimit");
  expect_starts(wide, why, "NumCPUs=1");
  EXPECT_THAT(alice.output({"squeue", "-h", "-j", wide, "-O", "tres-alloc:80"}),
              StartsWith("cpu=1,mem=200M"));
}

TEST_F(Why, CountsTheCpusThatMemoryBrings) {
  configure({"PartitionName=thin Nodes=n1 MaxMemPerCPU=200 MaxTime=60"});
  set_limit("qos", "normal", "MaxTRESPerUser", "cpu=1", "cpu=-1");
  const std::string job = submit(alice, {"--partition=thin", "--mem=400"});
  const json why = pending(job, "QOSMaxCpuPerUserLimit");
  EXPECT_EQ(why["limit"]["requested"], 2);
  expect_starts(job, why, "MinMemoryNode=200");
}

TEST_F(Why, CountsGpusAndTimeStillToRun) {
  set_limit("qos", "normal", "MaxTRESPerUser", "gres/gpu=2", "gres/gpu=-1");
  set_limit("qos", "normal", "GrpTRESRunMins", "cpu=100", "cpu=-1");
  run_one(alice, {"--partition=gpu", "--gres=gpu:a100:2", "--time=60"});
  const std::string gpu = submit(alice, {"--partition=gpu", "--gres=gpu:2g.10gb:1", "--time=5"});
  const std::string slow = submit(alice, {"--time=60"});
  const json limit = pending(gpu, "QOSMaxGRESPerUser")["limit"];
  EXPECT_EQ(limit["resource"], "gres/gpu");
  EXPECT_EQ(limit["holders"][0]["amount"], 2);
  const json why = pending(slow, "QOSGrpCPURunMinutesLimit");
  EXPECT_EQ(why["limit"]["limit"], 6000);
  EXPECT_EQ(why["limit"]["unit"], "count_s");
  expect_starts(slow, why, "TimeLimit=00:40:00");
}

TEST_F(Why, MendsATimeLimitAboveThePartitions) {
  const Words options = {"--qos=long", "--partition=gpu", "--time=13:00:00"};
  for (const std::string part : {"TimeLimit=12:00:00", "Partition=cpu"}) {
    const std::string job = submit(alice, options);
    const json why = pending(job, "PartitionTimeLimit");
    EXPECT_EQ(why["limit"]["limit"], 12 * 3600);
    EXPECT_TRUE(why["expected_start"].is_null());
    expect_starts(job, why, part);
    alice.output({"scancel", job});
  }
}

TEST_F(Why, UsesHistoryToFitAJobBesideOthers) {
  std::string history =
      "id,user,name,submit,start,end,state,cpus,nodes,mem_request_bytes,"
      "time_limit_s,mem_peak_bytes\n";
  for (int64_t run = 0; run < 60; ++run) {
    const int64_t start = 1'700'000'000 + run * 4000;
    history += fmt::format("{0},alice,fold,{1},{1},{2},COMPLETED,1,1,{3},3600,{4}\n", 900000 + run,
                           start, start + 300 + run, 3000 * kMiB, (200 + run) * kMiB);
  }
  alice.output({"jobfit", "import", "-"}, history);
  run_one(bob, {"--nodelist=n1", "--mem=3000", "--time=30"});
  run_one(bob, {"--nodelist=n2", "--mem=3000", "--time=30"});
  const std::string job = submit(alice, {"--job-name=fold", "--mem=3000", "--time=60"});
  const std::string next = submit(alice, {"--mem=3000"});
  EXPECT_EQ(pending(next, "Priority")["priority"]["place"], 2);
  json why;
  eventually("an expected start", [&] {
    why = pending(job, "Resources");
    return !why["expected_start"].is_null();
  });
  EXPECT_NEAR(why["expected_start"].get<double>() - why["submit"].get<double>(), 1800, 120);
  EXPECT_EQ(why["priority"]["place"], 1);
  EXPECT_EQ(why["priority"]["queue_length"], 2);
  EXPECT_THAT(why["details"], Contains("Nodes of cpu with room for it now: 0 of 2."));
  expect_starts(job, why, "MinMemoryNode=");
}

TEST_F(Why, ShortensAJobToEndBeforeMaintenance) {
  reserve("repair", {"StartTime=now+30minutes", "Duration=60", "Users=root", "Nodes=ALL",
                     "Flags=MAINT,IGNORE_JOBS"});
  const std::string job = submit(alice, {"--time=60"});
  expect_starts(job, pending(job, "Reserved for maintenance"), "TimeLimit=00:2");
}

TEST_F(Why, FreesAJobFromANodeThatIsOutOfService) {
  afterwards({"scontrol", "update", "NodeName=n1", "State=RESUME"});
  root.output({"scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=bad disk"});
  const std::string job = submit(alice, {"--nodelist=n1"});
  const json why = pending(job, "ReqNodeNotAvail");
  EXPECT_THAT(why["details"].dump(), HasSubstr("drain: bad disk"));
  expect_starts(job, why, "ReqNodeList=");
}

TEST_F(Why, FreesAJobFromAReservationThatIsLateOrGone) {
  reserve("later", {"StartTime=now+2hours", "Duration=60", "Users=alice", "Nodes=n1"});
  const std::string job = submit(alice, {"--reservation=later"});
  expect_starts(job, pending(job, "Reservation"), "ReservationName=");

  // Slurm deletes no reservation that a job waits for, but clears one away when it has ended.
  reserve("brief",
          {"StartTime=now", "EndTime=now+3", "Users=alice", "Nodes=n2", "Flags=IGNORE_JOBS"});
  const std::string orphan = submit(alice, {"--reservation=brief", "--begin=now+5"});
  expect_starts(orphan, pending(orphan, "eleted"), "release");
}

TEST_F(Why, LiftsHoldsAndBeginTimesThatAreTheUsersOwn) {
  const std::string held = submit(alice, {"--hold"});
  const std::string late = submit(alice, {"--begin=now+1hour"});
  const std::string barred = submit(alice, {"--hold"});
  root.output({"scontrol", "hold", barred});
  expect_starts(held, pending(held, "JobHeldUser"), "release");
  expect_starts(late, pending(late, "BeginTime"), "StartTime=now");
  EXPECT_TRUE(pending(barred, "JobHeldAdmin")["remedies"].at(0)["command"].is_null());
}

TEST_F(Why, DropsADependencyThatFailed) {
  const std::string first = run_one(alice, {});
  const std::string job = submit(alice, {"--dependency=afterok:" + first});
  EXPECT_THAT(pending(job, "Dependency")["details"].dump(), HasSubstr(first + " is running"));
  alice.output({"scancel", first});
  expect_starts(job, pending(job, "DependencyNeverSatisfied"), "Dependency=");
}

TEST_F(Why, KnowsArraysAndHeterogeneousJobs) {
  const std::string array = submit(alice, {"--array=1-3%1"});
  await_state(array + "_1", "RUNNING");
  const json why = pending(array, "JobArrayTaskLimit");
  EXPECT_EQ(why["id"], array + "_[2-3]");
  EXPECT_THAT(why["details"], Contains("The array runs at most 1 at once."));
  EXPECT_EQ(alice.json({"why", array + "_[2-3%1]"})["state_counts"],
            json({{"PENDING", 2}, {"RUNNING", 1}}));
  EXPECT_EQ(alice.json({"why", array + "_3"})["pending"]["id"], array + "_3");
  EXPECT_EQ(alice.json({"why", array + "_1"})["state"], "RUNNING");
  EXPECT_EQ(alice.run({"jobfit", "why", array + "_9"}).code, 1);
  expect_starts(array + "_3", why, "ArrayTaskThrottle");
  alice.output({"scancel", array});

  const std::string held = submit(alice, {"--array=1-2", "--hold"});
  expect_starts(held + "_2", pending(held, "JobHeldUser"), "_[1-2]");
  alice.output({"scancel", held});

  const std::string both = submit(alice, {"--hold", "--ntasks=1", ":", "--ntasks=1"});
  const json component = pending(both + "+1", "JobHeldUser");
  EXPECT_EQ(component["id"], both + "+1");
  expect_starts(both, component, "release");
}

TEST_F(Why, GivesThePriorityAsSlurmReckonsIt) {
  configure({"PriorityWeightFairshare=1000", "PriorityWeightPartition=500", "PrivateData=jobs"});
  const std::string job =
      submit(alice, {"--qos=long", "--partition=gpu", "--time=13:00:00", "--nice=7"});
  const json why = pending(job, "PartitionTimeLimit");
  const json& factors = why["priority"]["factors"];
  EXPECT_EQ(factors["nice"], -7);
  EXPECT_EQ(factors["partition"], 500);
  EXPECT_NEAR(factors["fair_share"], 1000 * why["fair_share"]["factor"].get<double>(), 1);
  EXPECT_NEAR(why["priority"]["value"], 493 + factors["fair_share"].get<double>(), 1);
  EXPECT_TRUE(why["priority"]["place"].is_null());
  const Outcome hidden = bob.run({"jobfit", "why", job});
  EXPECT_THAT(hidden.err, HasSubstr("does not show"));
  EXPECT_THAT(hidden.out, Not(HasSubstr("Reason")));
}

TEST_F(Why, AnswersWithoutTheStoreAndWithoutSlurmdbd) {
  const std::string job = submit(alice, {"--qos=long", "--partition=gpu", "--time=13:00:00"});
  ASSERT_FALSE(pending(job, "PartitionTimeLimit").is_null());
  alice.environment["JOBFIT_DB"] = alice.write("bad.db", std::string(4096, 'x'));
  stop("slurmdbd");
  const json why = alice.json({"why", job, "--timeout=3"});
  EXPECT_EQ(why["pending"]["reason"], "PartitionTimeLimit");
  EXPECT_THAT(why["warnings"].dump(), HasSubstr("cannot use the history"));
  EXPECT_THAT(why["warnings"].dump(), HasSubstr("cannot read the site's limits"));
}

TEST_F(Why, SendsOtherJobsToShowAndRefusesUnknownOnes) {
  const std::string job = run_one(alice, {});
  EXPECT_THAT(alice.output({"jobfit", "why", job}), HasSubstr("jobfit show " + job));
  EXPECT_TRUE(alice.json({"why", job})["pending"].is_null());
  alice.output({"scancel", job});
  eventually("its end", [&] { return alice.json({"why", job})["state"] == "CANCELLED"; });
  const Outcome unknown = alice.run({"jobfit", "why", "99999999"});
  EXPECT_EQ(unknown.code, 1);
  EXPECT_THAT(unknown.err, HasSubstr("Slurm knows no job 99999999"));
}

}  // namespace
}  // namespace jobfit
