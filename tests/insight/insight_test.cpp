#include "insight/notes.h"
#include "insight/waste.h"
#include "job/kind.h"
#include "support/expect.h"

namespace jobfit::insight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double kHour = 3600;
constexpr double kGbHour = kHour * kGiB;
/// 2026-03-02T00:00:00Z.
constexpr int64_t kMonday = 1772409600;

/// Holds 4 CPUs and 8 GB for 2 hours of its 8, and uses 2 core-hours and 2 GB.
Job plain(State state = State::kCompleted) {
  return {
      .id = "1",
      .request = {.user = "ann",
                  .name = "fold",
                  .cpus = 4,
                  .nodes = 1,
                  .gpus = 0,
                  .memory = Bytes(8 * kGiB),
                  .time_limit = 8h},
      .submit = at(kMonday),
      .elapsed = 2h,
      .state = state,
      .usage = {
          .peak_memory = Bytes(2 * kGiB), .memory_source = Source::kAccounting, .cpu_time = 2h}};
}

Tally tally_of(const std::vector<Job>& jobs) {
  Tally tally;
  for (const Job& job : jobs) {
    tally.add(summarise(job, ""));
  }
  return tally;
}

/// A job's row is its place in `jobs`.
WasteCounter count(const std::vector<Job>& jobs, GroupBy group_by, std::string_view zone = "UTC") {
  WasteCounter counter(group_by, must(Timezone::named(std::string(zone))));
  for (int64_t row = 0; const Job& job : jobs) {
    const std::string stem = name_stem(job.request.name);
    JobSummary summary = summarise(job, stem);
    summary.row = row++;
    counter.add(summary);
  }
  return counter;
}

std::string group_sizes(const WasteCounter& counter) {
  std::string text;
  for (const Group& group : counter.groups({})) {
    text += fmt::format("{}={} ", group.key, group.tally.jobs);
  }
  return text;
}

TEST(Tally, WasteIsWhatWasHeldAndNotUsed) {
  const Tally tally = tally_of({plain()});
  EXPECT_EQ(tally.cpu.allocated, 8 * kHour);
  EXPECT_EQ(tally.cpu.used, 2 * kHour);
  EXPECT_EQ(tally.cpu.wasted, 6 * kHour);
  EXPECT_EQ(tally.memory.allocated, 16 * kGbHour);
  EXPECT_EQ(tally.memory.wasted, 12 * kGbHour);
  EXPECT_EQ(tally.memory.efficiency(), 0.25);
  EXPECT_EQ(tally.limit_accuracy(), 0.25);
  EXPECT_EQ(tally.gpu.efficiency(), std::nullopt);
}

TEST(Tally, UnknownUseIsNeitherUseNorWaste) {
  Job unmeasured = plain();
  unmeasured.usage = {};
  unmeasured.elapsed = 6h;
  EXPECT_EQ(tally_of({unmeasured}).cpu.efficiency(), std::nullopt);
  EXPECT_FALSE(tally_of({unmeasured}).any_measured());

  const Tally tally = tally_of({plain(), unmeasured});
  EXPECT_EQ(tally.cpu.wasted, 6 * kHour);
  EXPECT_EQ(tally.cpu.efficiency(), 0.25);
  EXPECT_EQ(tally.cpu.unmeasured_share(), 0.75);
  EXPECT_EQ(tally.memory.unmeasured_share(), 0.75);
}

TEST(Tally, AnIdleJobIsWasteAndNotMissingData) {
  Job idle = plain();
  idle.request.cpus = 64;
  idle.elapsed = 10h;
  idle.usage.cpu_time = 1s;
  EXPECT_EQ(tally_of({idle}).cpu.wasted, 640 * kHour - 1);
}

TEST(Tally, UseAboveTheAllocationCancelsNoOtherJobsWaste) {
  Job greedy = plain();
  greedy.usage.cpu_time = 20h;
  EXPECT_EQ(tally_of({plain(), greedy}).cpu.wasted, 6 * kHour);
  EXPECT_EQ(tally_of({greedy}).cpu.efficiency(), 1);
}

TEST(Tally, TheSecondThreadOfACoreIsNotWaste) {
  Job job = plain();
  job.cpus_requested = 1;
  job.request.cpus = 2;
  const Tally tally = tally_of({job});
  EXPECT_EQ(tally.cpu.allocated, 4 * kHour);
  EXPECT_EQ(tally.cpu.wasted, 0);
}

TEST(Tally, AFailedJobIsLostWholeAndCountedOnce) {
  const Tally tally = tally_of({plain(), plain(State::kFailed), plain(State::kCancelled)});
  EXPECT_EQ(tally.failed, 1);
  EXPECT_EQ(tally.failed_seconds, 2 * kHour);
  EXPECT_EQ(tally.cpu.failed, 8 * kHour);
  EXPECT_EQ(tally.cpu.avoidable(), (6 + 8 + 6) * kHour);
  EXPECT_EQ(tally.limit_seconds, 8 * kHour);
}

TEST(Tally, AJobKilledForMemoryWastedNone) {
  Job job = plain(State::kOutOfMemory);
  EXPECT_EQ(tally_of({job}).memory.efficiency(), 1);
  job.usage.peak_memory.reset();
  EXPECT_EQ(tally_of({job}).memory.efficiency(), std::nullopt);
}

TEST(Tally, AJobThatNeverRanHeldNothing) {
  Job job = plain(State::kPending);
  job.elapsed.reset();
  const Tally tally = tally_of({job});
  EXPECT_EQ(tally.jobs, 1);
  EXPECT_EQ(tally.ran + tally.running, 0);
  EXPECT_FALSE(tally.any_allocated());
}

TEST(Tally, EachResourceHasItsPrice) {
  Job job = plain();
  job.request.gpus = 2;
  job.usage.gpu_time = 1h;
  const Prices prices{.cpu_hour = 1, .memory_gb_hour = 100, .gpu_hour = 10000};
  EXPECT_EQ(tally_of({job}).cost(prices, &ResourceTally::allocated), 8 + 1600 + 40000);
  EXPECT_EQ(tally_of({job}).cost(prices, &ResourceTally::wasted), 6 + 1200 + 30000);
}

TEST(WasteCounter, WeeksStartOnMondayInTheReadersZone) {
  std::vector<Job> jobs(3, plain());
  jobs[1].submit = at(kMonday) - 30min;
  jobs[2].submit.reset();
  EXPECT_EQ(group_sizes(count(jobs, GroupBy::kWeek)), "=1 2026-02-23=1 2026-03-02=1 ");
  EXPECT_EQ(group_sizes(count(jobs, GroupBy::kWeek, "Europe/Oslo")), "=1 2026-03-02=2 ");
}

TEST(WasteCounter, AKindIsOneUsersNumberedNames) {
  std::vector<Job> jobs(5, plain());
  jobs[0].request = {.user = "bob", .name = "run_1", .cpus = 4};
  jobs[1].request.name = "run_2";
  jobs[1].submit = at(kMonday) + 1h;
  jobs[2].request.name = "run_13";
  jobs[3].request.name = "run_14";
  jobs[3].submit = at(kMonday) + 2h;
  jobs[3].elapsed.reset();
  jobs[4].usage = {};
  const WasteCounter counter = count(jobs, GroupBy::kName);
  EXPECT_EQ(group_sizes(counter), "run_#=4 fold=1 ");

  const std::vector<Kind> kinds = counter.costliest_kinds({}, 5);
  ASSERT_EQ(kinds.size(), 2);
  EXPECT_EQ(kinds[0].user + kinds[0].stem, "annrun_#");
  EXPECT_EQ(kinds[0].tally.jobs, 3);
  EXPECT_EQ(kinds[0].latest_row, 1);
  EXPECT_EQ(kinds[1].user, "bob");
  EXPECT_EQ(counter.costliest_kinds({}, 1).size(), 1);
}

TEST(Notes, SayWhenAFigureIsNotWhatItSeems) {
  EXPECT_THAT(notes_on(plain()), IsEmpty());
  EXPECT_THAT(notes_on(plain(State::kTimeout)), ElementsAre(HasSubstr("lower bound")));
  EXPECT_THAT(notes_on(plain(State::kOutOfMemory)), ElementsAre(HasSubstr("needs more")));
  EXPECT_THAT(notes_on(plain(State::kRunning)), ElementsAre(HasSubstr("had not ended")));

  Job job = plain();
  job.usage.peak_memory = job.request.memory;
  EXPECT_THAT(notes_on(job), ElementsAre(HasSubstr("page cache")));
  job.usage.oom_steps = 1;
  EXPECT_THAT(notes_on(job), ElementsAre(HasSubstr("A step was killed")));

  job = plain();
  job.elapsed = 20s;
  EXPECT_THAT(notes_on(job), ElementsAre(HasSubstr("every 30 s")));
  job.usage = {};
  EXPECT_THAT(notes_on(job), ElementsAre(HasSubstr("no step of the job")));
  job.request.nodes = 2;
  EXPECT_THAT(notes_on(job), ElementsAre(HasSubstr("outside srun")));
}

}  // namespace
}  // namespace jobfit::insight
