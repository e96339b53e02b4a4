#include <filesystem>

#include "base/calendar.h"
#include "cli/six_jobs.h"
#include "store/cursors.h"
#include "store/models.h"
#include "store/series.h"
#include "store/sqlite.h"
#include "support/expect.h"
#include "support/program.h"

namespace jobfit {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// On a machine with no Slurm.
class Offline : public testing::Test, public Program {
 public:
  Offline() {
    environment["PATH"] = path("bin");
    environment["JOBFIT_DB"] = path("jobs.db");
  }

  /// "STATUS: SEEN; MEND" of one check. The exit code must be `code`.
  [[nodiscard]] std::string check(std::string_view id, int code) const {
    const Outcome outcome = run({"doctor", "--json"});
    EXPECT_EQ(outcome.code, code) << outcome.out << outcome.err;
    const auto document = nlohmann::json::parse(outcome.out);
    EXPECT_EQ(document["ok"], code == 0);
    for (const auto& each : document["checks"]) {
      if (each["id"] == id) {
        return fmt::format("{}: {}; {}", each["status"].get<std::string>(),
                           each["seen"].get<std::string>(), each["mend"].dump());
      }
    }
    return "no such check";
  }

  [[nodiscard]] std::unique_ptr<store::Database> database() const {
    return must(store::open_sqlite(path("jobs.db"), Seconds(1)));
  }
};

TEST_F(Offline, DoctorCreatesNoStore) {
  EXPECT_THAT(check("store.open", 0), HasSubstr("warning: there is no store yet"));
  EXPECT_THAT(check("slurm.commands", 0), HasSubstr("skipped"));
  EXPECT_FALSE(fs::exists(path("jobs.db")));
}

TEST_F(Offline, DoctorPassesImportedHistoryAndChangesNothing) {
  import(kSixJobs);
  const std::string before = read("jobs.db");
  EXPECT_THAT(check("history.jobs", 0), HasSubstr("ok: 6 jobs"));
  EXPECT_THAT(check("history.peaks", 0), HasSubstr("ok: peak memory is known for 100%"));
  EXPECT_THAT(check("history.sync", 0), HasSubstr("skipped"));
  EXPECT_THAT(output({"doctor"}), HasSubstr("1 warning, 0 failed"));
  EXPECT_TRUE(read("jobs.db") == before);
}

TEST_F(Offline, DoctorReportsABadConfigFileAsACheck) {
  fs::create_directories(path(".config/jobfit"));
  write(".config/jobfit/config.toml", "rsik = 0.1\n");
  EXPECT_THAT(check("settings", 1), HasSubstr("line 1: rsik is not a setting"));
  EXPECT_THAT(check("store.open", 1), HasSubstr("skipped"));
}

TEST_F(Offline, DoctorWarnsOfAnOpenStoreAndOfMissingPeaks) {
  import("JobID|State|Elapsed\n1|COMPLETED|01:00:00\n");
  fs::permissions(path("jobs.db"), fs::perms::others_read, fs::perm_options::add);
  EXPECT_THAT(check("store.private", 0), HasSubstr("warning: mode 0604"));
  EXPECT_THAT(check("history.peaks", 0), HasSubstr("warning"));
}

TEST_F(Offline, DoctorMigratesNoOlderStoreAndFailsANewerOne) {
  import(kSixJobs);
  must(database()->run("UPDATE jobfit_schema SET version = 1"));
  EXPECT_THAT(check("store.open", 0), HasSubstr("schema version 1 of"));
  EXPECT_EQ(must(database()->integer("SELECT version FROM jobfit_schema")), 1);
  must(database()->run("UPDATE jobfit_schema SET version = 999"));
  EXPECT_THAT(check("store.open", 1), HasSubstr("upgrade jobfit"));
}

TEST_F(Offline, DoctorFindsDamage) {
  import(kSixJobs);
  std::string bytes = read("jobs.db");
  constexpr size_t kPage = 16384;
  write("jobs.db", bytes.replace(2 * kPage, kPage, kPage, '\xff'));
  EXPECT_THAT(check("store.integrity", 1), HasSubstr("failed"));
  write("jobs.db", std::string(kPage, 'x'));
  EXPECT_THAT(check("store.open", 1), HasSubstr("is not a jobfit store"));
}

TEST_F(Offline, DoctorFindsSeriesThatMatchNoJob) {
  import(kSixJobs);
  EXPECT_THAT(check("history.series", 0), HasSubstr("ok"));
  const Instant then = current_time() - Seconds(7200);
  must(store::add_series(
      *database(),
      {{.stream = {.id = 1, .cluster = "typo", .node = "n1", .job_id = "1", .began = then},
        .samples = {{.at = then}},
        .last = true}}));
  EXPECT_THAT(check("history.series", 0), HasSubstr("in cluster 'typo'"));
}

TEST_F(Offline, DoctorReadsTheModelTheSiteAndTheLastSync) {
  import(kSixJobs);
  must(store::save_cursor(*database(), {"lab", "", at(1), current_time() - Seconds(7200)}));
  EXPECT_THAT(check("history.sync", 0), HasSubstr("ok: last synced 02:00:"));
  must(store::add_model(*database(), at(1), 6, at(1), "not a model"));
  EXPECT_THAT(check("model", 1), HasSubstr("failed: model 1 cannot be used"));
  environment["JOBFIT_SITE"] = write("site.toml", "[[");
  EXPECT_THAT(check("site.limits", 1), HasSubstr("failed"));
}

TEST_F(Offline, WhyKnowsEndedJobsFromTheStoreAlone) {
  import(kSixJobs);
  EXPECT_EQ(json({"why", "3"})["state"], "FAILED");
  // The store has job 5 as running, which it may no longer be.
  EXPECT_THAT(run({"why", "5"}).err, HasSubstr("cannot ask Slurm about job 5"));
  for (const char* id : {"x", "0", "1,2", "1_", "1.batch", "4294967297", "1_2_3", ""}) {
    EXPECT_EQ(run({"why", id}).code, 2) << id;
  }
}

TEST_F(Offline, WhyDoesNotBlameTheNameForAHistoryThatCannotBeRead) {
  import(kSixJobs);
  must(database()->run("ALTER TABLE jobs RENAME TO lost"));
  const Outcome outcome = run({"why", "ml/train"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot use the history"));
  write("jobs.db", "This is no database, and long enough to show it.");
  EXPECT_THAT(run({"why", "ml/train"}).err, HasSubstr("cannot use the history"));
}

}  // namespace
}  // namespace jobfit
