#include "support/lab.h"

namespace jobfit {
namespace {

using testing::IsSupersetOf;
using testing::Pair;

class Doctor : public LabTest {
 public:
  /// Each check's status.
  [[nodiscard]] std::map<std::string, std::string> statuses(int code) const {
    const Outcome outcome = alice.run({"jobfit", "doctor", "--json", "--timeout=3"});
    EXPECT_EQ(outcome.code, code) << outcome.out << outcome.err;
    std::map<std::string, std::string> found;
    const auto document = nlohmann::json::parse(outcome.out);
    for (const auto& check : document["checks"]) {
      found[check["id"]] = check["status"];
    }
    return found;
  }
};

TEST_F(Doctor, FindsNothingToMendOnASoundCluster) {
  EXPECT_EQ(statuses(0)["store.open"], "warning");
  alice.output({"jobfit", "sync"});
  for (const auto& [id, status] : statuses(0)) {
    // The rest depend on which jobs earlier tests have run.
    EXPECT_TRUE(status == (id == "server" ? "skipped" : "ok") || id == "history.jobs" ||
                id == "history.peaks" || id == "model")
        << id << " is " << status;
  }
}

TEST_F(Doctor, FindsEachLackInSlurmsSettings) {
  configure({"JobAcctGatherFrequency=task=0", "AccountingStoreFlags", "AccountingStorageTRES",
             "TaskPlugin=task/none"});
  EXPECT_THAT(statuses(0),
              IsSupersetOf({Pair("slurm.memory_gathered", "warning"),
                            Pair("slurm.memory_enforced", "warning"), Pair("slurm.gpus", "warning"),
                            Pair("slurm.scripts", "warning")}));
  configure({"JobAcctGatherType=jobacct_gather/none", "AccountingStorageEnforce=nosteps"});
  EXPECT_THAT(statuses(1), IsSupersetOf({Pair("slurm.memory_gathered", "failed"),
                                         Pair("slurm.accounting", "failed")}));
}

TEST_F(Doctor, TellsWhichDaemonIsGone) {
  stop("slurmdbd");
  EXPECT_THAT(statuses(1),
              IsSupersetOf({Pair("slurm.controller", "ok"), Pair("slurm.database", "failed")}));
  start("slurmdbd");
  stop("slurmctld");
  EXPECT_THAT(statuses(1),
              IsSupersetOf({Pair("slurm.controller", "failed"), Pair("slurm.version", "skipped")}));
}

}  // namespace
}  // namespace jobfit
