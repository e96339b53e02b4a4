// From series in the store, through import, to what show says and sbatch --apply does.
#include "support/series.h"

#include <sys/stat.h>

#include "base/file.h"
#include "formats/jobs_csv.h"
#include "store/series.h"
#include "store/store.h"
#include "support/expect.h"
#include "support/program.h"

namespace jobfit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Timelines : public testing::Test, public Program {
 protected:
  Timelines() {
    environment["PATH"] = path("") + ":/usr/bin:/bin";
    environment["JOBFIT_DB"] = path("jobs.db");
    chmod(write("sbatch", "#!/bin/sh\necho \"$@\"\n").c_str(), 0755);
  }

  /// Runs on `given` CPUs that need 2G, watched unless there is no shape for their CPU use.
  void add_runs(int count, const Shape& cpus, int64_t given = 8) {
    std::string csv = formats::jobs_csv_header();
    Batch streams;
    for (; count > 0; --count) {
      ++last_id_;
      Job job =
          accounted_job(std::to_string(last_id_), 1, 600, kSeriesStart + Seconds(1000 * last_id_));
      job.request.user = current_user();
      job.request.cpus = given;
      job.usage.cpu_time = Seconds(cpus ? 1 : 1200);
      csv += formats::jobs_csv_row(job);
      if (cpus) {
        streams.push_back(watched(job, steady(2), cpus));
      }
    }
    auto store = must(store::Store::open(path("jobs.db"), store::Store::IfAbsent::kCreate));
    auto transaction = must(store::Transaction::begin(store.database(), store::Access::kWrite));
    must(store::add_series(store.database(), streams));
    must(transaction.commit());
    import(csv);
  }

  std::string script(std::string_view command, std::string_view cpus = "-c 8") {
    return write("job.sh", fmt::format("#!/bin/sh\n#SBATCH -J fold {} --mem=16G -t 600\n{}\n", cpus,
                                       command));
  }

  nlohmann::json advised_cpus() {
    return json({"advise", script("./fold")})["cpus"]["recommended"];
  }

 private:
  int64_t last_id_ = 0;
};

TEST_F(Timelines, ShowHasTheFiguresAndDrawsTheTimeline) {
  add_runs(1, burst(1, 3, 100, 200));
  EXPECT_THAT(output({"show", "1"}),
              AllOf(HasSubstr("leaves out page cache"), HasSubstr("Timeline on n1"),
                    HasSubstr("memory 2G of 16G, CPUs 3 of 8")));
  const auto job = json({"show", "1"})["jobs"].at(0);
  EXPECT_EQ(job["mem_peak_bytes"], 2 * kGiB);
  EXPECT_EQ(job["mem_source"], "agent");
  EXPECT_EQ(job["series"]["nodes"].at(0)["samples"], 61);
}

TEST_F(Timelines, MemoryGetsRoomForCacheAndNoMore) {
  add_runs(60, steady(8));
  const int64_t memory = json({"advise", script("./fold")})["memory"]["recommended_bytes"];
  EXPECT_GT(amount(memory), 2.1 * kGiB);
  EXPECT_LE(amount(memory), 3.0 * kGiB);
}

TEST_F(Timelines, ApplyCutsIdleCpusUnlessTheScriptFixesItsThreads) {
  add_runs(30, burst(1, 2.5, 100, 200));
  const auto applied = [&](const std::string& path) { return run({"sbatch", "--apply", path}); };
  EXPECT_THAT(applied(script("./fold -t $SLURM_CPUS_PER_TASK")).out,
              HasSubstr("--cpus-per-task=3"));
  const Outcome fixed = applied(script("./fold -t 8"));
  EXPECT_THAT(fixed.out, AllOf(HasSubstr("--mem="), Not(HasSubstr("--cpus-per-task"))));
  EXPECT_THAT(fixed.err, HasSubstr("--cpus-per-task=3"));
  EXPECT_THAT(applied(script("srun ./fold", "-n 8")).out, Not(HasSubstr("--ntasks")));
  EXPECT_THAT(output({"advise", script("./fold")}), HasSubstr("in any stretch of its timeline"));
}

TEST_F(Timelines, TheBusiestStretchOfEveryRecentRunCounts) {
  add_runs(10, {});
  add_runs(2, steady(2));
  EXPECT_EQ(advised_cpus(), 8) << "too few timelines";
  add_runs(1, steady(2));
  EXPECT_EQ(advised_cpus(), 2);
  add_runs(1, burst(1, 5, 100, 100));
  EXPECT_EQ(advised_cpus(), 5);
  add_runs(1, {});
  EXPECT_EQ(advised_cpus(), 8) << "the latest run was not watched";
}

TEST_F(Timelines, ALowMeanOrAFullAllocationProvesNothing) {
  add_runs(10, steady(2), 2);
  EXPECT_EQ(advised_cpus(), 8);
  add_runs(30, burst(0.1, 8, 100, 110));
  EXPECT_EQ(advised_cpus(), 8);
}

}  // namespace
}  // namespace jobfit
