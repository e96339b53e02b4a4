// From series in the store, through import, to what show says and sbatch --apply does.
#include "support/series.h"

#include "base/file.h"
#include "formats/series_codec.h"
#include "formats/spool.h"
#include "store/series.h"
#include "store/store.h"
#include "support/expect.h"
#include "support/jobs.h"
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
    write_program("sbatch", "#!/bin/sh\necho \"$@\"\n");
  }

  /// Runs on `given` CPUs that need 2G, watched unless there is no shape for their CPU use.
  void add_runs(int count, const Shape& cpus, int64_t given = 8) {
    std::vector<Job> jobs;
    Batch streams;
    for (; count > 0; --count) {
      ++last_id_;
      Job job =
          accounted_job(std::to_string(last_id_), 1, 600, kSeriesStart + Seconds(1000 * last_id_));
      job.request.user = current_user();
      job.request.cpus = given;
      job.usage.cpu_time = Seconds(cpus ? 1 : 1200);
      jobs.push_back(job);
      if (cpus) {
        streams.push_back(watched(job, steady(2), cpus));
      }
    }
    auto store = must(store::Store::open(path("jobs.db"), store::Store::IfAbsent::kCreate));
    auto transaction = must(store::Transaction::begin(store.database(), store::Access::kWrite));
    must(store::add_series(store.database(), streams));
    must(transaction.commit());
    import(csv_of(jobs));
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

const std::string kExamples = JOBFIT_SOURCE_DIR "/examples/timelines/";

/// Series and profiles from files.
class HistoryRecordings : public testing::Test, public Program {
 protected:
  [[nodiscard]] nlohmann::json shown(const std::string& id) const {
    return json({"show", id})["jobs"].at(0);
  }
  void expect_refusal(const Words& words, const std::string& reason) const {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.code, 1) << reason;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }

  const Job job = accounted_job("7", 1, 600, kSeriesStart);
  const std::string record = csv_of({&job, 1});
  const Chunk chunk = watched(job, steady(2), steady(1));
  const std::string series = formats::encode_batch({chunk});
};

TEST_F(HistoryRecordings, TheExamplesLoadInAnyOrderAndZoneAndOnlyOnce) {
  environment["TZ"] = "Asia/Tokyo";
  const Words words = {"import",
                       "--strict",
                       kExamples + "1002.profile",
                       kExamples + "n1.spool",
                       kExamples + "sacct.txt",
                       kExamples + "n2.spool"};
  const auto first = json(words);
  EXPECT_EQ(first["files"].at(0)["added"], 4);
  ASSERT_EQ(first["recordings"].size(), 3U);
  EXPECT_EQ(first["recordings"][0]["format"], "profile");
  EXPECT_EQ(first["recordings"][2]["job_ids"], nlohmann::json({"1003", "1004"}));
  const auto before = shown("1002");
  const auto again = json(words);
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_GT(first["recordings"][i]["added"], 0);
    EXPECT_EQ(first["recordings"][i]["added"], first["recordings"][i]["samples"]);
    EXPECT_EQ(again["recordings"][i]["added"], 0);
  }
  EXPECT_EQ(shown("1002"), before);

  EXPECT_THAT(output({"show", "1001"}), AllOf(HasSubstr("\nminimap2 "), HasSubstr("\nsamtools ")));
  EXPECT_THAT(output({"show", "1002"}),
              AllOf(HasSubstr("waited on I/O"), HasSubstr("in read_sample at"),
                    HasSubstr("it computed"), HasSubstr("in await_archive at")));
  EXPECT_EQ(shown("1003")["mem_source"], "agent");
  EXPECT_THAT(output({"show", "1004"}), HasSubstr("[node_imbalance]"));
}

TEST_F(HistoryRecordings, SeriesWaitForTheirJobAndOnlyNewSamplesCount) {
  Chunk start = chunk;
  start.samples.resize(10);
  start.last = false;
  write("start", formats::encode_batch({start}));
  EXPECT_EQ(output({"import", "start"}),
            "start: 10 samples of 1 job (series): 10 new; no record yet of 1 job, such as '7'\n");
  const auto all = json({"import", write("all", series)})["recordings"].at(0);
  EXPECT_EQ(all["added"], chunk.samples.size() - 10);
  EXPECT_EQ(all["unknown_job_ids"], nlohmann::json({"7"}));
  import(record);
  EXPECT_EQ(shown("7")["mem_peak_bytes"], 2 * kGiB);
}

TEST_F(HistoryRecordings, DamageInASpoolIsToldAndCostsOnlyItsRecords) {
  const std::string whole = formats::spool_record(series);
  write("torn", whole + whole.substr(0, 40));
  expect_refusal({"import", "--strict", "torn"}, "torn: the spool is damaged or cut short");
  const Outcome outcome = run({"import", "torn"});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("cut short in 1 place"));
  EXPECT_THAT(outcome.out, HasSubstr(fmt::format(": {} new", chunk.samples.size())));
}

TEST_F(HistoryRecordings, ABadFileIsRefusedWithItsReasonAndStopsNoOther) {
  const std::string profile = contents_of(kExamples + "1002.profile");
  const std::pair<std::string, std::string> files[] = {
      {series.substr(0, 40), "damaged"},
      {"JFS\x02" + series.substr(4), "upgrade jobfit"},
      {profile.substr(0, 40), "the profile is damaged"},
      {profile, "the store has no job '1002'"},
      {formats::spool_record(series).substr(0, 40), "no whole record"},
      {formats::spool_record('C' + series), "not an agent's"},
  };
  write("jobs.csv", record);
  for (const auto& [bytes, reason] : files) {
    expect_refusal({"import", write("bad", bytes), "jobs.csv"}, reason);
  }
  EXPECT_EQ(shown("7")["mem_source"], "accounting");
  expect_refusal({"backtest", write("series", series)}, "only jobfit import takes it");
  EXPECT_THAT(run({"import", "-"}, series).err, HasSubstr("neither piped nor gzipped"));
  EXPECT_THAT(output({"import", write("titled", "JFS cluster\n" + record)}),
              HasSubstr("1 unchanged"));
}

}  // namespace
}  // namespace jobfit
