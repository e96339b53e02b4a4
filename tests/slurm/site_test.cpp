#include "slurm/site.h"

#include <algorithm>

#include "base/text.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class LabSite : public LabTest {
 public:
  static json synced(const LabUser& user) {
    user.output({"jobfit", "sync"});
    return user.json({"site"});
  }

  /// The first item of a list that has this value for the key.
  static json pick(const json& list, const std::string& value, const std::string& key = "name") {
    for (const json& item : list) {
      if (item[key] == value) {
        return item;
      }
    }
    throw std::runtime_error("no " + value + " in " + list.dump());
  }

  static void expect_has(const json& object, std::string_view expected) {
    const json wanted = json::parse(expected);
    for (const auto& [key, value] : wanted.items()) {
      EXPECT_EQ(object.at(key), value) << key;
    }
  }

  void manage(const std::string& change, const std::string& undo = "") {
    output_of(root.shell("sacctmgr -i " + change + " >&2"));
    if (!undo.empty()) {
      undo_ = "sacctmgr -i " + undo + "; " + undo_;
    }
  }

  /// Gives dave an account under another, each with limits.
  void add_accounts() {
    manage("add account faculty GrpTRES=cpu=100,mem=1T GrpJobs=6 MaxWall=3-0 MaxTRES=cpu=64,node=4",
           "delete account faculty");
    manage("add account team Parent=faculty GrpTRES=cpu=200,gres/gpu=6", "delete account team");
    manage("add user dave Account=team Partition=gpu MaxJobs=9 MaxSubmit=20 MaxTRES=cpu=32",
           "delete user dave where account=team");
  }

 protected:
  void TearDown() override {
    if (!undo_.empty()) {
      afterwards({"sh", "-ec", undo_});
    }
    LabTest::TearDown();
  }

 private:
  std::string undo_;
};

TEST_F(LabSite, ReadsPartitionsAndNodes) {
  const std::string nodes =
      "NodeName=big[1-2] NodeHostname=localhost Port=[6831-6832] CPUs=32 SocketsPerBoard=2 "
      "CoresPerSocket=8 ThreadsPerCore=2 RealMemory=65536 MemSpecLimit=1024 CoreSpecCount=2 "
      "Features=ib Gres=gpu:3g.20gb:2,gpu:a100:1 State=DOWN";
  const std::string partition =
      "PartitionName=big Nodes=big[1-2],later MinNodes=1 MaxNodes=2 MaxCPUsPerNode=24 "
      "DefMemPerNode=4096 MaxMemPerNode=60000 DefCpuPerGPU=12 AllowAccounts=physics "
      "DenyQos=normal AllowGroups=alice QOS=long PriorityTier=5 OverSubscribe=EXCLUSIVE "
      "Hidden=YES ReqResv=YES TRESBillingWeights=\"CPU=1.5,Mem=0.25G,GRES/gpu:a100=16\"";
  configure({"DefMemPerGPU=512", "MaxMemPerCPU=2048", "PriorityFlags=MAX_TRES", nodes,
             "NodeName=later NodeHostname=localhost Port=6833 RealMemory=1024 State=FUTURE",
             partition});
  const json site = synced(alice);
  expect_has(site, R"({"cluster": "lab", "user": "alice", "gaps": [], "bills_largest": true,
    "enforces_limits": true, "enforces_associations": true, "max_array_size": 1001})");
  expect_has(pick(site["partitions"], "cpu"), R"({"default": true, "open": true, "qos": null,
    "max_time_s": 172800, "max_nodes": null, "max_memory_per_cpu_bytes": 2147483648,
    "defaults": {"time_s": 600, "memory_per_cpu_bytes": 268435456, "memory_per_node_bytes": null,
                 "memory_per_gpu_bytes": 536870912, "cpus_per_gpu": null}})");
  EXPECT_EQ(pick(site["partitions"], "gpu")["nodes"][0]["gpus"],
            json::parse(R"({"a100": 2, "2g.10gb": 2})"));
  expect_has(pick(site["partitions"], "big"), R"({"open": false, "hidden": true, "exclusive": true,
    "max_time_s": null, "min_nodes": 1, "max_nodes": 2, "max_cpus_per_node": 24, "qos": "long",
    "max_memory_per_cpu_bytes": null, "max_memory_per_node_bytes": 62914560000, "priority_tier": 5,
    "allow_accounts": ["physics"], "deny_qos": ["normal"], "allow_groups": ["alice"],
    "billing_weights": {"cpu": 1.5, "mem_per_byte": 2.3283064365386963e-10, "gres/gpu:a100": 16},
    "defaults": {"time_s": null, "memory_per_cpu_bytes": null, "memory_per_node_bytes": 4294967296,
                 "memory_per_gpu_bytes": 536870912, "cpus_per_gpu": 12},
    "nodes": [{"count": 2, "cpus": 28, "cpu_step": 1, "memory_bytes": 67645734912,
               "gpus": {"3g.20gb": 2, "a100": 1}, "features": ["ib"]}]})");
}

TEST_F(LabSite, TheCpuStepIsWhatSlurmGivesAJobOfOneCpu) {
  for (const auto& [unit, cpus] : std::vector<std::pair<std::string, int>>{
           {"CPU", 8}, {"Core", 8}, {"Core", 4}, {"Socket", 8}}) {
    configure({"SlurmdParameters=config_overrides", "TaskPlugin=task/none",
               "SelectTypeParameters=CR_" + unit + "_Memory",
               fmt::format("NodeName=n1 NodeHostname=localhost Port=6821 CPUs={} SocketsPerBoard=2 "
                           "CoresPerSocket=2 ThreadsPerCore=2",
                           cpus)});
    const std::string job = alice.submit({"-w", "n1", "-c", "1", "--mem=50", "--wrap", "true"});
    await_end(job);
    EXPECT_EQ(pick(synced(alice)["partitions"], "cpu")["nodes"][0]["cpu_step"].dump(),
              accounted(job, "AllocCPUS"))
        << unit << " with " << cpus;
  }
}

TEST_F(LabSite, ReadsAQos) {
  configure({"PreemptType=preempt/qos", "PreemptMode=REQUEUE"});
  manage(
      "add qos spare Priority=3 UsageFactor=0.5 Flags=OverPartQOS,PartitionTimeLimit MaxWall=90 "
      "MaxTRES=mem=1536,gres/gpu:a100=0 MinTRES=cpu=2 MaxTRESPerNode=gres/gpu=2 "
      "MaxTRESMins=cpu=102400 MaxTRESPU=mem=1537 MaxTRESPA=node=3 GrpTRES=cpu=2048 GrpJobs=7 "
      "MaxJobsPerUser=8 MaxSubmitJobsPerUser=11",
      "delete qos spare");
  manage("add qos urgent Preempt=spare Flags=RequiresReservation", "delete qos urgent");
  const json qos = synced(alice)["qos"];
  expect_has(pick(qos, "spare"), R"({"priority": 3, "usage_factor": 0.5, "preemptible": true,
    "overrides_partition_time": true, "overrides_partition_qos": true, "needs_reservation": false,
    "max_time_s": 5400, "max_jobs": 7, "max_submitted_jobs": 11, "min_per_job": {"cpu": 2},
    "max_per_job": {"mem_bytes": 1610612736, "gres/gpu:a100": 0}, "max_per_node": {"gres/gpu": 2},
    "max_minutes_per_job": {"cpu": 102400}, "max_per_user": {"mem_bytes": 1611661312},
    "max_per_account": {"node": 3}, "max_in_all": {"cpu": 2048}})");
  expect_has(pick(qos, "urgent"),
             R"({"needs_reservation": true, "preemptible": false, "max_time_s": null})");
}

TEST_F(LabSite, ReadsAssociationsForOneUserOrForAll) {
  add_accounts();
  const json own = synced(dave)["associations"];
  ASSERT_EQ(own.size(), 2);
  expect_has(pick(own, "team", "account"), R"({"partition": "gpu", "max_time_s": 259200,
    "default": false, "max_jobs": 6, "max_submitted_jobs": 20, "qos": ["normal"],
    "default_qos": "normal", "max_per_job": {"cpu": 32, "node": 4},
    "max_in_all": {"cpu": 100, "gres/gpu": 6, "mem_bytes": 1099511627776}})");
  const json usual = pick(own, "biology", "account");
  expect_has(usual, R"({"default": true, "partition": null, "max_in_all": {}})");
  EXPECT_TRUE(usual["fair_share"].is_number());
  EXPECT_TRUE(usual["usage"].is_number());

  synced(root);
  bob.write("site.toml", root.output({"jobfit", "site", "--toml"}));
  const json carried = bob.json({"site", "--site", "site.toml", "--user", "dave"})["associations"];
  EXPECT_EQ(pick(carried, "team", "account")["max_in_all"],
            pick(own, "team", "account")["max_in_all"]);
  EXPECT_EQ(root.json({"site", "--user", "alice"})["associations"][0]["qos"],
            json::array({"long", "normal"}));
}

TEST_F(LabSite, SaysWhatPrivateDataHidesAndReadsTheRest) {
  add_accounts();
  configure({"PrivateData=accounts,jobs,nodes,usage,users"});
  const std::string before = root.output({"cat", "/etc/slurm/slurmdbd.conf"});
  afterwards(
      {"sh", "-c",
       "printf %s " + shell_word(before) + " >/etc/slurm/slurmdbd.conf; sacctmgr -i reconfigure"});
  output_of(root.shell(
      "echo PrivateData=accounts,usage,users >>/etc/slurm/slurmdbd.conf; sacctmgr -i reconfigure"));
  const json site = synced(dave);
  EXPECT_THAT(site["gaps"].dump(), HasSubstr("sizes of its nodes"));
  expect_has(pick(site["partitions"], "gpu"), R"({"max_time_s": 43200, "nodes": []})");
  const json team = pick(site["associations"], "team", "account");
  EXPECT_EQ(team["max_time_s"], 259200);
  // 22.05 shows a user the accounts above their own, and 24.11 does not.
  EXPECT_NE(team["max_in_all"].contains("cpu"),
            site["gaps"].dump().find("of an account") != std::string::npos);

  configure({"PrivateData=partitions"});
  EXPECT_THAT(synced(dave)["gaps"].dump(), HasSubstr("its partitions"));
  EXPECT_THAT(dave.run({"jobfit", "site"}).err, HasSubstr("its partitions"));
}

TEST_F(LabSite, KeepsTheStoredLimitsWhileTheDatabaseIsAway) {
  const json before = synced(alice);
  stop("slurmdbd");
  EXPECT_NE(alice.run({"jobfit", "sync", "--timeout", "5"}).code, 0);
  EXPECT_EQ(alice.json({"site"}), before);
}

TEST_F(LabSite, ReadsAClusterWithoutAccounting) {
  configure({"AccountingStorageType", "AccountingStorageEnforce", "AccountingStorageTRES",
             "AccountingStoreFlags", "PriorityType=priority/basic"});
  // Sync needs accounting, so the site is read here, through a scontrol that enters the lab.
  Words words = alice.command({"scontrol"});
  std::ranges::transform(words, words.begin(), shell_word);
  const std::string path = environment_value("PATH").value_or("");
  alice.write("bin/scontrol", fmt::format("#!/bin/sh\nPATH={} exec {} \"$@\"\n", shell_word(path),
                                          join(words, " ")));
  setenv("PATH", alice.path("bin").c_str(), 1);
  const slurm::Client client(Seconds(60));
  const auto config = slurm::read_config(client);
  Words warnings;
  const auto read = config.ok() ? slurm::read_site(client, *config, "alice", warnings)
                                : Result<Site>(config.error());
  setenv("PATH", path.c_str(), 1);
  const Site site = must(read);
  EXPECT_THAT(warnings, testing::IsEmpty());
  EXPECT_FALSE(site.enforces_limits || site.enforces_associations);
  EXPECT_EQ(site.find_partition("gpu")->max_time, Seconds(43200));
}

}  // namespace
}  // namespace jobfit
