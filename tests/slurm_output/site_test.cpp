#include "slurm/site.h"

#include "formats/site_file.h"
#include "support/expect.h"

// The lines are the lab's, less keys that are not read. The lab has no real GPU, so the "(S:...)"
// of a socket's GPUs is added here.
namespace jobfit::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SiteOutput : public testing::Test {
 public:
  Config config{{{"ClusterName", "lab"},
                 {"AccountingStorageType", "accounting_storage/slurmdbd"},
                 {"AccountingStorageEnforce", "associations,limits,qos"},
                 {"DefMemPerCPU", "256"},
                 {"MaxMemPerNode", "UNLIMITED"},
                 {"JobDefaults", "DefMemPerGPU=512"},
                 {"PriorityType", "priority/multifactor"},
                 {"SelectTypeParameters", "CR_CORE_MEMORY"}}};
  SiteText text{
      .partitions =
          "PartitionName=cpu AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL Default=YES QoS=N/A "
          "DefaultTime=00:10:00 MaxNodes=UNLIMITED MaxTime=2-00:00:00 MinNodes=0 PriorityTier=1 "
          "PreemptMode=REQUEUE State=UP SelectTypeParameters=NONE JobDefaults=(null) "
          "DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED\n"
          "PartitionName=big AllowQos=long,gone Default=NO QoS=long DefaultTime=NONE "
          "MaxTime=UNLIMITED PriorityTier=5 PreemptMode=REQUEUE State=UP SelectTypeParameters=NONE "
          "JobDefaults=DefCpuPerGPU=12 DefMemPerNode=4096 "
          "TRESBillingWeights=CPU=1.5,Mem=0.25G,GRES/gpu=8,GRES/gpu:a100=16\n",
      .nodes =
          "NodeName=big1 CoresPerSocket=8  CPUAlloc=0 CPUEfctv=28 CPUTot=32 "
          "AvailableFeatures=avx512,ib Gres=gpu:3g.20gb:2(S:0,1),gpu:A100:1(S:0-1),shard:8 "
          "RealMemory=65536 Sockets=2 CoreSpecCount=2 MemSpecLimit=1024 State=DOWN+NOT_RESPONDING "
          "ThreadsPerCore=2 Partitions=big  Reason=was RealMemory=1\nuntil Tuesday\n"
          "NodeName=n1 Arch=x86_64 CoresPerSocket=2  CPUEfctv=2 CPUTot=2 AvailableFeatures=(null) "
          "Gres=gpu:2 OS=Linux 6.1 #1 SMP RealMemory=4096 Sockets=1 State=IDLE ThreadsPerCore=2 "
          "Partitions=cpu,big\n"
          "NodeName=later CPUTot=2 RealMemory=1024 State=FUTURE Partitions=big\n",
      .qos =
          "normal|0|1.000000|DenyOnLimit||cluster||||01:00:00||||4||100||||\n"
          "long|100|0.500000|OverPartQOS|normal|cluster|7||cpu=2048|2-00:00:00|"
          "gres/gpu:a100=0,mem=1.50G|||9||||cpu=2|mem=1500M|node=3\n",
      .associations =
          "alice|physics|||long,normal|normal|||cpu=48|3-00:00:00|cpu=32,node=4|||9|\n"
          "alice|physics||gone|normal||||||||||\n"
          "|root|||normal||||||||||\n"
          "|science|root||normal||6||cpu=100,mem=1T|3-00:00:00|cpu=64,node=4||||\n"
          "|physics|science||normal||||cpu=200,gres/gpu=6|3-00:00:00|cpu=64,node=4|||9|\n",
      .users = "alice|physics\n",
      .shares = "alice|physics||3600|0.250000\n"};

  /// Whatever is read can be stored.
  Site site() const {
    Site read = must(site_from(config, text));
    EXPECT_EQ(must(formats::parse_site(formats::site_toml(read))), read);
    return read;
  }
};

TEST_F(SiteOutput, NodesAreWhatJobsMayHaveOfThem) {
  EXPECT_THAT(site().partitions.at(1).nodes,
              ElementsAre(NodeShape{.cpus = 28,
                                    .cpu_step = 2,
                                    .memory = Bytes(63 * kGiB),
                                    .gpus = {{"3g.20gb", 2}, {"A100", 1}},
                                    .features = {"avx512", "ib"}},
                          NodeShape{.cpus = 2, .memory = Bytes(4 * kGiB), .gpus = {{"", 2}}}));
}

TEST_F(SiteOutput, APartitionsDefaultsOutrankTheClusters) {
  const auto partitions = site().partitions;
  EXPECT_EQ(partitions.at(0).defaults, (Defaults{.time = Seconds(600),
                                                 .memory_per_cpu = Bytes(256 * kMiB),
                                                 .memory_per_gpu = Bytes(512 * kMiB)}));
  EXPECT_EQ(partitions.at(1).defaults, (Defaults{.memory_per_node = Bytes(4 * kGiB),
                                                 .memory_per_gpu = Bytes(512 * kMiB),
                                                 .cpus_per_gpu = 12}));
}

TEST_F(SiteOutput, LimitsAndWeightsSpellGpusAsTheNodesDo) {
  const Site read = site();
  EXPECT_EQ(read.partitions.at(1).billing_weights,
            (Amounts{{"cpu", 1.5}, {"mem", 0.25 / kGiB}, {"gres/gpu", 8}, {"gres/gpu:A100", 16}}));
  EXPECT_EQ(read.qos.at(1).limits,
            (Limits{.max_time = Seconds(2 * 86400),
                    .max_jobs = 7,
                    .max_per_job = {{"gres/gpu:A100", 0}, {"mem", 1.5 * kGiB}},
                    .min_per_job = {{"cpu", 2}},
                    .max_per_user = {{"mem", 1500 * kMiB}},
                    .max_per_account = {{"node", 3}},
                    .max_in_all = {{"cpu", 2048}}}));
}

TEST_F(SiteOutput, AnAssociationHasItsAccountsLimits) {
  const Site read = site();
  EXPECT_THAT(read.gaps, IsEmpty());
  EXPECT_THAT(read.associations,
              ElementsAre(Association{
                  .user = "alice",
                  .account = "physics",
                  .is_default = true,
                  .qos = {"long", "normal"},
                  .default_qos = "normal",
                  .limits = {.max_time = Seconds(3 * 86400),
                             .max_jobs = 6,
                             .max_per_job = {{"cpu", 32}, {"node", 4}},
                             .max_in_all = {{"cpu", 48}, {"gres/gpu", 6}, {"mem", kTiB}}},
                  .fair_share = 0.25,
                  .usage = 3600}));
}

TEST_F(SiteOutput, OnlyWhatCanBePreemptedIsPreemptible) {
  config.values["PreemptType"] = "preempt/partition_prio";
  config.values["PreemptMode"] = "REQUEUE";
  EXPECT_TRUE(site().partitions.at(0).preemptible);
  EXPECT_FALSE(site().partitions.at(1).preemptible);
  EXPECT_FALSE(site().qos.at(0).preemptible);
  config.values["PreemptType"] = "preempt/qos";
  EXPECT_FALSE(site().partitions.at(0).preemptible);
  EXPECT_TRUE(site().qos.at(0).preemptible);
  EXPECT_FALSE(site().qos.at(1).preemptible);
}

TEST_F(SiteOutput, APartitionWhoseQosAreAllGoneIsClosed) {
  EXPECT_THAT(site().partitions.at(1).allow_qos, ElementsAre("long"));
  EXPECT_TRUE(site().partitions.at(1).open);
  text.qos = "";
  EXPECT_FALSE(site().partitions.at(1).open);
}

TEST_F(SiteOutput, WhatIsNotKnownIsSaid) {
  text.nodes = text.shares = std::nullopt;
  text.qos = "half|0|1.000000|Relative||cluster||||01:00:00|cpu=50|||||||||\n";
  text.associations = "alice|physics|||half||||||||||\n";
  const Site read = site();
  EXPECT_THAT(read.gaps, ElementsAre(HasSubstr("nodes"), HasSubstr("fair shares"),
                                     HasSubstr("percentages"), HasSubstr("of an account")));
  EXPECT_EQ(read.qos.at(0).limits, Limits{.max_time = Seconds(3600)});
  EXPECT_EQ(read.associations.at(0).default_qos, "half");
}

TEST_F(SiteOutput, AValueThatCannotBeReadIsNotTakenForNoLimit) {
  text.qos = "normal|0\n";
  EXPECT_THAT(error_of(site_from(config, text)), HasSubstr("show qos: 'normal|0' has 2 fields"));
  text.partitions = "PartitionName=cpu MaxTime=soon\n";
  EXPECT_THAT(error_of(site_from(config, text)), HasSubstr("partition 'cpu': MaxTime: 'soon'"));
}

}  // namespace
}  // namespace jobfit::slurm
