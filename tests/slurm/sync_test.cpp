#include <sys/stat.h>

#include <csignal>

#include "slurm/background.h"
#include "store/cursors.h"
#include "store/store.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kStore = ".local/share/jobfit/jobfit.db";

class Sync : public LabTest {
 protected:
  static json sync(const LabUser& user) { return user.json({"sync", "--since", "1h"}); }
  /// The attempts that the store has of a job.
  static json stored(const LabUser& user, const std::string& job) {
    const Outcome outcome = user.run({"jobfit", "show", "--json", job});
    return outcome.code == 0 ? json::parse(outcome.out)["jobs"] : json::array();
  }
  static store::Store store_of(const LabUser& user) {
    return must(store::Store::open(user.path(kStore), store::Store::IfAbsent::kPretend));
  }
};

TEST_F(Sync, BringsOwnJobsWithTheirScriptsAndNoSecret) {
  const std::string name = "a|b\nc";
  alice.write("job.sh", "#!/bin/sh\nexport API_TOKEN=hunter-one\nsleep 1\n");
  const std::string own = alice.submit({"-J", name, "--export=ALL,PASSWORD=hunter-two", "job.sh"});
  const std::string array = alice.submit({"--array=1-2", "--wrap", "echo a\necho b"});
  const std::string others = bob.submit({"--wrap", "true"});
  for (const std::string& job : {own, array + "_1", array + "_2", others}) {
    await_end(job);
  }
  const std::string running = alice.submit({"--wrap", "sleep 600"});
  eventually("it is in accounting", [&] { return accounted(running, "State") == "RUNNING"; });
  alice.environment = {{"SACCT_FORMAT", "JobID"}, {"TZ", "Asia/Tokyo"}};
  EXPECT_EQ(alice.json({"sync"})["warnings"], json::array());

  const json job = stored(alice, own).at(0);
  EXPECT_EQ(job["name"], name);
  EXPECT_EQ(job["state"], "COMPLETED");
  EXPECT_EQ(job["script"], "#!/bin/sh\nexport API_TOKEN=[removed]\nsleep 1\n");
  EXPECT_THAT(job["submit_line"], HasSubstr("--export=ALL,PASSWORD=[removed] job.sh"));
  for (const char* element : {"_1", "_2"}) {
    EXPECT_THAT(stored(alice, array + element).at(0)["script"], HasSubstr("echo a\necho b"));
  }
  EXPECT_EQ(stored(alice, running).at(0)["state"], "RUNNING");
  EXPECT_TRUE(stored(alice, others).empty());
  EXPECT_THAT(alice.read(kStore), AllOf(HasSubstr("API_TOKEN"), Not(HasSubstr("hunter"))));
  EXPECT_EQ(std::filesystem::status(alice.path(kStore)).permissions(),
            std::filesystem::perms(0600));

  chmod(alice.path(kStore).c_str(), 0644);
  const json again = alice.json({"sync"});
  EXPECT_EQ(again["added"], 0);
  EXPECT_EQ(again["windows"], 1);
  EXPECT_EQ(std::filesystem::status(alice.path(kStore)).permissions(),
            std::filesystem::perms(0600));
  sync(root);
  EXPECT_EQ(stored(root, others).at(0)["user"], "bob");
}

TEST_F(Sync, AWindowThatHoldsOnlyAJobsEndStillBringsAllItsSteps) {
  const std::string job = alice.submit(
      {"--mem=400M", "--wrap",
       "srun python3 -c 'import time; x = bytearray(200 << 20); time.sleep(2.5)'; sleep 5"});
  await_end(job);
  const std::string end = accounted(job, "End");
  alice.output({"jobfit", "sync", "--since",
                alice.shell("date -d '" + end + " UTC - 2 seconds' +%FT%T").out.substr(0, 19)});
  EXPECT_GT(stored(alice, job).at(0)["mem_peak_bytes"], 200 * kMiB);
}

TEST_F(Sync, FollowsThroughAnOutageWithNoGapAndNoDuplicate) {
  Background follower(alice, "follower",
                      "jobfit sync --follow --since 1h --interval 1 --timeout 2");
  const auto arrives = [&](const std::string& job) {
    eventually("job " + job + " is in the store, ended", [&] {
      const json attempts = stored(alice, job);
      return !attempts.empty() && attempts[0]["state"] == "COMPLETED";
    });
    EXPECT_EQ(stored(alice, job).size(), 1);
  };
  arrives(alice.submit({"--wrap", "true"}));
  stop("slurmdbd");
  const std::string during = alice.submit({"--wait", "--wrap", "true"});
  const Outcome refused = bob.run({"jobfit", "sync", "--timeout", "2"});
  EXPECT_EQ(refused.code, 1);
  EXPECT_THAT(refused.err, HasSubstr("sacct"));
  start("slurmdbd");
  arrives(during);
  EXPECT_EQ(follower.stop(), 0);
}

TEST_F(Sync, TheCursorWaitsForWhatTheControllerHasQueued) {
  sync(alice);
  store::Store store = store_of(alice);
  store::SyncCursor cursor = must(store::sync_cursors(store.database())).at(0);
  const Time outage = cursor.read_until -= std::chrono::hours(30);
  must(store::save_cursor(store.database(), cursor));
  // The real backlog clears within seconds of slurmdbd's return, too soon to catch with certainty.
  alice.write("bin/sdiag",
              "#!/bin/sh\n/usr/bin/sdiag | sed 's/^\\(DBD Agent queue size:\\).*/\\1 9/'\n");
  output_of(alice.shell("PATH=$HOME/bin:$PATH jobfit sync"));
  EXPECT_EQ(must(store::sync_cursors(store.database())).at(0).read_until, outage);
  eventually("the cursor moves on", [&] {
    alice.output({"jobfit", "sync"});
    return must(store::sync_cursors(store.database())).at(0).read_until >
           outage + std::chrono::hours(29);
  });
}

TEST_F(Sync, WorksWhereNoScriptsAreStored) {
  configure({"AccountingStoreFlags"});
  const std::string job = alice.submit({"--wrap", "true"});
  await_end(job);
  EXPECT_EQ(sync(alice)["warnings"], json::array());
  EXPECT_EQ(stored(alice, job).at(0)["script"], nullptr);
  EXPECT_THAT(alice.run({"jobfit", "show", "--script", job}).err, HasSubstr("no script"));
}

}  // namespace
}  // namespace jobfit
