#include "insight/pending.h"

#include "support/expect.h"

namespace jobfit::insight {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr auto kQos = Quota::Owner::kQos;
constexpr auto kAssociation = Quota::Owner::kAssociation;
constexpr double kG = kGiB;
constexpr Time kNow(Seconds(1'800'000'000));

/// Ann's, with 4 CPUs and 8G for 4 hours.
QueuedJob queued(const std::string& id, const std::string& reason) {
  return {.job = {.id = id,
                  .raw_id = id,
                  .request = {.user = "ann",
                              .account = "physics",
                              .partition = "cpu",
                              .qos = "normal",
                              .cpus = 4,
                              .nodes = 1,
                              .memory = Bytes(8 * kGiB),
                              .time_limit = hours(4)},
                  .state = State::kPending},
          .reason = reason,
          .priority = 100,
          .resources = {{"cpu", 4}, {"mem", 8 * kG}, {"node", 1}},
          .memory_form = QueuedJob::MemoryForm::kPerNode};
}

QueuedJob running(const std::string& id, const std::string& user, const std::string& account,
                  Seconds left) {
  QueuedJob job = queued(id, "None");
  job.job.state = State::kRunning;
  job.job.request.user = user;
  job.job.request.account = account;
  job.job.end = kNow + left;
  return job;
}

Waiting waiting_for(const std::string& reason) {
  return {.job = queued("9", reason), .target = "9", .now = kNow, .queue_is_whole = true};
}

std::vector<std::string> commands(const Waiting& waiting) {
  std::vector<std::string> found;
  for (const Remedy& remedy : explain_pending(waiting).remedies) {
    if (!remedy.command.empty()) {
      found.push_back(remedy.command);
    }
  }
  return found;
}

TEST(PendingReason, LimitCodesAreReadByRule) {
  const std::tuple<std::string_view, Quota::Owner, std::string_view, std::string_view> cases[] = {
      {"QOSGrpCpuLimit", kQos, "GrpTRES", "cpu"},
      {"QOSGrpCPURunMinutesLimit", kQos, "GrpTRESRunMins", "cpu"},
      {"QOSGrpMemoryMinutes", kQos, "GrpTRESMins", "mem"},
      {"QOSMaxGRESPerUser", kQos, "MaxTRESPU", "gres/"},
      {"QOSMaxJobsPerUserLimit", kQos, "MaxJobsPU", ""},
      {"QOSMaxWallDurationPerJobLimit", kQos, "MaxWallPJ", ""},
      {"QOSMinCpuNotSatisfied", kQos, "MinTRESPJ", "cpu"},
      {"QOSMaxUnknownPerNode", kQos, "MaxTRESPN", ""},
      {"MaxBillingPerAccount", kQos, "MaxTRESPA", "billing"},
      {"MaxJobsPerAccount", kQos, "MaxJobsPA", ""},
      {"MaxNodeRunMinsPerUser", kQos, "MaxTRESRunMinsPU", "node"},
      {"AssocGrpMemLimit", kAssociation, "GrpTRES", "mem"},
      {"AssocGrpWallLimit", kAssociation, "GrpWall", ""},
      {"AssocMaxJobsLimit", kAssociation, "MaxJobs", ""},
      {"AssocMaxCpuMinutesPerJobLimit", kAssociation, "MaxTRESMinsPJ", "cpu"}};
  for (const auto& [code, owner, setting, resource] : cases) {
    const Reason reason = read_reason(code);
    ASSERT_NE(reason.kind, nullptr) << code;
    EXPECT_EQ(std::tuple(reason.owner, reason.kind->setting, reason.resource),
              std::tuple(owner, setting, resource));
  }
}

TEST(PendingReason, AnUnknownCodeIsShownAsItIs) {
  for (const std::string code : {"", "QOS", "Max", "QOSMaxCpuPerMoon", "PriorityPlus", "x y"}) {
    const Pending pending = explain_pending(waiting_for(code));
    EXPECT_EQ(pending.explanation, code);
    EXPECT_THAT(pending.remedies, IsEmpty());
  }
}

TEST(PendingLimit, IsTheTightestAboveTheJobsAccountWithItsHolders) {
  Waiting waiting = waiting_for("AssocGrpCpuLimit");
  waiting.quotas = {.all = {{kAssociation, "physics", "", "", "GrpTRES", "cpu", 100, 4},
                            {kAssociation, "science", "", "", "GrpTRES", "cpu", 8, 8},
                            {kAssociation, "arts", "", "", "GrpTRES", "cpu", 1, 4}},
                    .parents = {{"physics", "science"}, {"biology", "science"}}};
  waiting.queue = {running("1", "ann", "physics", hours(3)), running("2", "cy", "arts", hours(1)),
                   running("3", "bob", "biology", hours(2)), queued("4", "Priority")};
  const Pending pending = explain_pending(waiting);
  ASSERT_TRUE(pending.limit);
  EXPECT_EQ(pending.limit->quota.name, "science");
  EXPECT_EQ(pending.limit->asked, 4);
  ASSERT_EQ(pending.limit->holders.size(), 2);
  EXPECT_EQ(pending.limit->holders[0].job.id, "3");
  ASSERT_EQ(pending.remedies.size(), 1);
  EXPECT_THAT(pending.remedies[0].advice, HasSubstr("within 02:00:00"));
}

TEST(PendingLimit, APartitionsQosOutranksTheJobsUnlessThatOverridesIt) {
  Waiting waiting = waiting_for("QOSMaxCpuPerJobLimit");
  waiting.site = {.partitions = {{.name = "cpu", .qos = "part"}}, .qos = {{.name = "normal"}}};
  waiting.quotas.all = {{kQos, "normal", "", "", "MaxTRESPJ", "cpu", 2},
                        {kQos, "part", "", "", "MaxTRESPJ", "cpu", 3}};
  EXPECT_EQ(explain_pending(waiting).limit.value().quota.name, "part");
  waiting.site.qos[0].overrides_partition_qos = true;
  EXPECT_EQ(explain_pending(waiting).limit.value().quota.name, "normal");
}

TEST(PendingLimit, ACutBelowTheNeedSaysSoAndAdvisesCheckpoints) {
  Waiting waiting = waiting_for("QOSMaxWallDurationPerJobLimit");
  waiting.quotas.all = {{kQos, "normal", "", "", "MaxWallPJ", "", 3600}};
  EXPECT_THAT(explain_pending(waiting).remedies.at(0).caution, HasSubstr("No history"));
  waiting.time.least = 9000;
  const auto remedies = explain_pending(waiting).remedies;
  EXPECT_EQ(remedies.at(0).command, "scontrol update JobId=9 TimeLimit=01:00:00");
  EXPECT_THAT(remedies.at(0).caution, HasSubstr("it needs 02:30:00"));
  EXPECT_THAT(remedies.at(1).advice, HasSubstr("3 successive jobs"));
  waiting.time.least = 3600;
  EXPECT_THAT(explain_pending(waiting).remedies.at(0).caution, Not(HasSubstr("istory")));
}

TEST(PendingLimit, AJobThatNeedOnlyWaitIsNotCutBelowItsNeed) {
  Waiting waiting = waiting_for("QOSMaxMemoryPerUser");
  waiting.quotas.all = {{kQos, "normal", "", "", "MaxTRESPU", "mem", 16 * kG, 10 * kG}};
  EXPECT_THAT(commands(waiting), ElementsAre("scontrol update JobId=9 MinMemoryNode=6144"));
  waiting.job.memory_form = QueuedJob::MemoryForm::kPerCpu;
  EXPECT_THAT(commands(waiting), ElementsAre("scontrol update JobId=9 MinMemoryCPU=1536"));
  waiting.memory.least = 7 * kG;
  EXPECT_THAT(commands(waiting), IsEmpty());
}

TEST(PendingLimit, AMoveIsOnlyToAPlaceWithRoom) {
  Waiting waiting = waiting_for("QOSMaxJobsPerUserLimit");
  waiting.quotas.all = {{kQos, "normal", "", "", "MaxJobsPU", "", 4, 4},
                        {kQos, "long", "", "", "MaxJobsPU", "", 1, 1}};
  waiting.places = {{"big", "normal"}, {"cpu", "long"}, {"cpu", "odd one"}};
  EXPECT_THAT(commands(waiting), ElementsAre("scontrol update JobId=9 'QOS=odd one'"));
}

TEST(PendingTurn, PlaceCountsOnlyEligibleJobsOfThePartition) {
  Waiting waiting = waiting_for("Priority");
  waiting.queue = {queued("1", "Resources"),
                   queued("2", "Dependency"),
                   queued("3", "Priority"),
                   queued("4", "Priority"),
                   waiting.job,
                   queued("10", "Priority")};
  waiting.queue[2].job.request.partition = "gpu";
  waiting.queue[3].job.request.partition = "gpu,cpu";
  const QueuePlace place = explain_pending(waiting).place.value();
  EXPECT_EQ(std::pair(place.place, place.of), (std::pair<int64_t, int64_t>(3, 4)));
  waiting.queue_is_whole = false;
  EXPECT_FALSE(explain_pending(waiting).place);
}

TEST(PendingTurn, AnEstimateThatHasPassedIsUnknown) {
  Waiting waiting = waiting_for("Resources");
  waiting.job.job.start = kNow - minutes(1);
  EXPECT_FALSE(explain_pending(waiting).expected_start);
  waiting.job.job.start = kNow + minutes(1);
  EXPECT_EQ(explain_pending(waiting).expected_start, kNow + minutes(1));
}

TEST(PendingTurn, OnlyHistoryLowersTheRequest) {
  Waiting waiting = waiting_for("Priority");
  EXPECT_THAT(commands(waiting), IsEmpty());
  waiting.time = {1500, 1800};
  waiting.memory = {kG, 2 * kG};
  EXPECT_THAT(commands(waiting), ElementsAre("scontrol update JobId=9 TimeLimit=00:30:00",
                                             "scontrol update JobId=9 MinMemoryNode=2048"));
}

TEST(PendingNodes, AJobIsCutToEndBeforeMaintenanceOnlyIfItCan) {
  Waiting waiting = waiting_for("ReqNodeNotAvail, Reserved for maintenance");
  waiting.nodes = {{.name = "n1", .partition = "cpu"}};
  waiting.reservations = {{"elsewhere", kNow + hours(1), kNow + hours(9), {"g1"}},
                          {"repair", kNow + hours(2), kNow + hours(9), {"n1"}}};
  EXPECT_THAT(commands(waiting), ElementsAre("scontrol update JobId=9 TimeLimit=01:55:00"));
  waiting.time.least = 3 * 3600;
  EXPECT_THAT(commands(waiting), IsEmpty());
}

TEST(PendingDependency, OnlyWhatCanNeverBeMetIsDropped) {
  Waiting waiting = waiting_for("DependencyNeverSatisfied");
  waiting.job.dependency = "afterok:1(failed),afterany:2_*(unfulfilled),after:3+5(unfulfilled)";
  waiting.queue = {queued("2_[1-4]", "Priority"), running("3", "ann", "physics", hours(1))};
  EXPECT_THAT(commands(waiting),
              ElementsAre("scontrol update JobId=9 Dependency=afterany:2,after:3+5", "scancel 9"));
  EXPECT_THAT(explain_pending(waiting).details,
              ElementsAre("afterok:1: can never be met.",
                          "afterany:2_*: job 2_[1-4] is pending itself (Priority).",
                          "after:3+5: job 3 is running."));
}

TEST(PendingArray, TheTargetLeavesOutElementsThatRunOrWaitOtherwise) {
  std::vector<QueuedJob> parts = {running("7_0", "ann", "physics", hours(1)),
                                  queued("7_4", "JobHeldUser")};
  for (const char* id : {"7_1", "7_2", "7_3", "7_5", "7_10", "7_11"}) {
    parts.push_back(queued(id, "Priority"));
  }
  EXPECT_EQ(target_of(parts[2], parts), "7_[1-3,5,10-11]");
  EXPECT_EQ(target_of(*telling_part(parts), parts), "7_4");
}

}  // namespace
}  // namespace jobfit::insight
