#include "job/gpu_types.h"
#include "job/kind.h"
#include "job/merge.h"
#include "support/expect.h"

namespace jobfit {
namespace {

Job finished() {
  return {.cluster = "tern-north",
          .id = "4_1",
          .raw_id = "9",
          .request = {.name = "long_name", .cpus = 2, .nodes = 1, .memory = Bytes(kGiB)},
          .submit = at(100),
          .start = at(110),
          .end = at(170),
          .elapsed = Seconds(60),
          .state = State::kCompleted,
          .usage = {.peak_memory = Bytes(kGiB), .memory_source = Source::kAccounting}};
}

TEST(State, ReadsWhatSacctPrints) {
  EXPECT_EQ(parse_state("CANCELLED by 1001"), State::kCancelled);
  EXPECT_EQ(parse_state("CANCELLED+"), State::kCancelled);
  EXPECT_EQ(parse_state("OUT_OF_ME+"), State::kOutOfMemory);
  EXPECT_EQ(parse_state("to"), State::kTimeout);
  EXPECT_EQ(parse_state("DONE"), std::nullopt);
}

TEST(Job, AThreadThatRoundsUpToACoreIsNotCharged) {
  EXPECT_EQ(chargeable_cpus({.request = {.cpus = 2}, .cpus_requested = 1}), 1);
  EXPECT_EQ(chargeable_cpus({.request = {.cpus = 64}, .cpus_requested = 1}), 64);
}

TEST(Job, AnAccountedPeakAtTheLimitIsProbablyCache) {
  Job job = finished();
  EXPECT_TRUE(peak_is_probably_cache(job));
  job.usage.oom_steps = 1;
  EXPECT_FALSE(peak_is_probably_cache(job));
}

TEST(Kind, IgnoresNumbersAndIds) {
  EXPECT_EQ(name_stem("run_12.v3"), "run_#.v#");
  EXPECT_EQ(name_stem("task-3fa85f64-5717-4562-b3fc-2c963f66afa6"), "task-#");
  EXPECT_EQ(name_stem("nf-a3f09c1e_decaf"), "nf-#_decaf");
}

TEST(Merge, APoorerRecordOfTheAttemptChangesNothingInEitherOrder) {
  const Job whole = finished();
  for (const Job& poorer : std::initializer_list<Job>{
           {.id = "4_1", .raw_id = "4", .submit = at(100), .state = State::kPending},
           {.id = "4_1",
           .start = at(110),
           .elapsed = Seconds(5),
           .state = State::kRunning,
           .exit_code = 0,
           .usage = {.cpu_time = Millis(1), .cpu_source = Source::kAccounting}},
           {.id = "9", .submit = at(100), .state = State::kCompleted},
           {.cluster = "tern-nort+",
           .id = "4_1",
           .request = {.name = "long_+"},
           .state = State::kCompleted,
           .usage = {.peak_memory = Bytes(kMiB), .memory_source = Source::kLargestTask}}}) {
    EXPECT_TRUE(same_attempt(whole, poorer) && same_attempt(poorer, whole)) << poorer;
    EXPECT_EQ(merge(whole, poorer), whole);
    EXPECT_EQ(merge(poorer, whole), whole);
  }
}

TEST(Merge, OtherAttemptsStayApart) {
  for (const Job& other : std::initializer_list<Job>{
           {.cluster = "other", .id = "4_1", .submit = at(100)},
           {.id = "4_2", .raw_id = "4", .submit = at(100)},
           {.id = "4_1", .submit = at(200)},
           {.id = "4_1", .start = at(300)},
           {.id = "4_1", .submit = at(100), .start = at(100), .state = State::kRequeued}}) {
    EXPECT_FALSE(same_attempt(finished(), other)) << other;
  }
}

TEST(GpuTypes, TellTheirSize) {
  const std::pair<std::string, int64_t> types[] = {{"a100", 40},
                                                   {"A100-SXM4-80GB", 80},
                                                   {"2g.10gb", 10},
                                                   {"nvidia_a100_3g.20gb", 20},
                                                   {"v100-32g", 32},
                                                   {"a100_80", 80},
                                                   {"a100-1", 40},
                                                   {"tesla_t4", 16},
                                                   {"rtx_2080_ti", 11},
                                                   {"1g.10gb+me", 10},
                                                   {"a100_2g", 0},
                                                   {"fast", 0},
                                                   {"", 0}};
  for (const auto& [type, gigabytes] : types) {
    EXPECT_EQ(size_of_gpu_type(type).value_or(Bytes()), Bytes(gigabytes * kGiB)) << type;
  }
  EXPECT_EQ(mig_slices("a100_3g.20gb"), 3);
  EXPECT_EQ(mig_slices("v100-32g"), 0);
}

}  // namespace
}  // namespace jobfit
