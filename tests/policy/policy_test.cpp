#include "policy/choice.h"
#include "support/expect.h"

namespace jobfit::policy {
namespace {

using std::chrono::hours;
using std::chrono::minutes;

class Policy : public testing::Test {
 protected:
  Site site{
      .partitions = {{.name = "a",
                      .is_default = true,
                      .nodes = {{.count = 2, .cpus = 8, .memory = Bytes(32 * kGiB)},
                                {.cpus = 8, .memory = Bytes(256 * kGiB), .features = {"big"}}},
                      .max_time = hours(48)}},
      .qos = {{.name = "normal"}, {.name = "extra"}},
      .associations = {{.account = "lab", .qos = {"normal", "extra"}}}};
  Partition& partition = site.partitions[0];
  Limits& normal = site.qos[0].limits;
  Demand demand{.memory = Bytes(kGiB), .time = hours(1)};
  Traffic traffic;

  [[nodiscard]] Candidate here() const {
    return size_up(site, must(placements_asked(site, {})).front(), demand, traffic);
  }
  [[nodiscard]] std::string misfit() const { return here().room.misfit(demand); }
  [[nodiscard]] std::string choice() const {
    const auto moved = better_than(here(), site, all_placements(site, {}), demand, traffic);
    return moved ? moved->placement.name() : "stay";
  }
  void add_waits(const std::string& where, const std::string& qos, Seconds wait) {
    traffic.push_back({where, qos, std::vector<Seconds>(5, wait)});
  }
};

TEST_F(Policy, LimitsRankAsInSlurm) {
  site.associations[0].limits.max_time = hours(1);
  EXPECT_EQ(here().room.most_time.value, 3600);
  normal.max_time = hours(72);
  EXPECT_EQ(here().room.most_time.owner, "partition a");
  site.qos[0].overrides_partition_time = true;
  EXPECT_EQ(here().room.most_time.value, 72 * 3600);
  partition.qos = "extra";
  site.qos[1].limits.max_time = hours(5);
  EXPECT_EQ(here().room.most_time.owner, "QoS extra");
  site.qos[0].overrides_partition_qos = true;
  EXPECT_EQ(here().room.most_time.owner, "QoS normal");
  site.enforces_limits = false;
  site.qos[0].overrides_partition_time = false;
  EXPECT_EQ(here().room.most_time.value, 48 * 3600);
}

TEST_F(Policy, MemoryIsBoundByTheNodesThatThereAreEnoughOf) {
  EXPECT_EQ(here().room.most_memory.value, 256.0 * kGiB);
  demand.nodes = demand.most_nodes = 2;
  EXPECT_EQ(here().room.most_memory.value, 64.0 * kGiB);
  normal.max_per_node["mem"] = 10.0 * kGiB;
  EXPECT_EQ(here().room.most_memory.value, 20.0 * kGiB);
  demand.features = "big";
  EXPECT_EQ(misfit(), "partition a cannot give 1 CPU with features 'big' on 2 nodes");
}

TEST_F(Policy, NamesWhatNoSizeCanMend) {
  demand.cpus = 12;
  EXPECT_EQ(misfit(), "partition a cannot give 12 CPUs on 1 node");
  demand.may_spread = true;
  EXPECT_EQ(misfit(), "");
  normal.max_minutes_per_job["cpu"] = 360;
  EXPECT_EQ(misfit(), "QoS normal allows at most 00:30:00");
  normal.max_per_user["cpu"] = 10;
  EXPECT_EQ(misfit(), "QoS normal allows at most 10 CPUs, and the job has 12");
  normal = {.max_submitted_jobs = 100};
  demand.jobs = 500;
  EXPECT_EQ(misfit(), "QoS normal takes at most 100 jobs at a time, and the array has 500");
  partition.deny_accounts = {"lab"};
  EXPECT_EQ(misfit(), "partition a does not take account lab");
}

TEST_F(Policy, BillsWhatSlurmWouldAllocate) {
  demand = {.cpus = 3, .memory = Bytes(24 * kGiB)};
  partition.nodes[0].cpu_step = 2;
  EXPECT_EQ(here().charge, 4);
  partition.billing_weights = {{"cpu", 1}, {"mem", 0.25 / kGiB}};
  EXPECT_EQ(here().charge, 10);
  site.bills_largest = true;
  EXPECT_EQ(here().charge, 6);
  partition.max_memory_per_cpu = Bytes(3 * kGiB);
  site.qos[0].usage_factor = 2;
  EXPECT_EQ(here().charge, 16);
}

TEST_F(Policy, MovesOnlyForAClearlySoonerStart) {
  EXPECT_EQ(choice(), "stay");
  site.qos[1].priority = 10;
  EXPECT_EQ(choice(), "partition a with QoS extra");
  add_waits("a", "normal", minutes(50));
  add_waits("a", "extra", minutes(45));
  EXPECT_EQ(choice(), "stay");
  traffic[1].waits.assign(5, minutes(2));
  EXPECT_EQ(choice(), "partition a with QoS extra");
  site.qos[1].limits.max_jobs = 1;
  traffic[1].own_active = 1;
  EXPECT_EQ(choice(), "stay");
}

TEST_F(Policy, NeverSuggestsWhatCostsMoreOrIsNotTheUsers) {
  site.qos[1].priority = 10;
  site.qos[1].usage_factor = 2;
  EXPECT_EQ(choice(), "stay");
  normal.max_time = minutes(5);
  EXPECT_EQ(choice(), "partition a with QoS extra");
  site.qos[1].preemptible = true;
  EXPECT_EQ(choice(), "stay");
  traffic.push_back({.partition = "a", .qos = "extra", .own_used = true});
  EXPECT_EQ(choice(), "partition a with QoS extra");
  site.associations[0].qos = {"normal"};
  EXPECT_EQ(choice(), "stay");
}

}  // namespace
}  // namespace jobfit::policy
