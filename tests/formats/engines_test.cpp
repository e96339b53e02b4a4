#include "formats/read.h"
#include "formats/snakemake_rule.h"
#include "job/merge.h"

namespace jobfit::formats {
namespace {

using testing::HasSubstr;

constexpr int64_t kTenOClock = 1772359200;

TEST(NextflowTrace, ReadsTheDefaultFieldsWithTheirUnits) {
  const History history = must(read_text(fixture("nextflow-default.txt")));
  EXPECT_EQ(history.summary.format, Format::kNextflowTrace);
  EXPECT_THAT(history.summary.warnings.at(0), HasSubstr("lacks cpus, memory, time"));
  ASSERT_EQ(history.jobs.size(), 5U);
  EXPECT_EQ(history.jobs[0], (Job{.cluster = "nextflow",
                                  .id = "nf-0a1b2c3d",
                                  .request = {.name = "MAP:ALIGN", .nodes = 1},
                                  .submit = at(kTenOClock),
                                  .start = at(kTenOClock + 60),
                                  .end = at(kTenOClock + 244),
                                  .elapsed = Seconds(184),
                                  .state = State::kCompleted,
                                  .exit_code = 0,
                                  .usage = {.peak_memory = to_bytes(1.2 * kGiB),
                                            .memory_source = Source::kTrace,
                                            .cpu_time = Millis(181'240),
                                            .cpu_source = Source::kTrace}}));
  EXPECT_EQ(history.jobs[1].state, State::kOutOfMemory);
  EXPECT_EQ(history.jobs[1].usage, Usage());
  EXPECT_EQ(history.jobs[2].elapsed, Seconds(26 * 3600));
  EXPECT_EQ(history.jobs[3].elapsed, Seconds(1));
  EXPECT_EQ(history.jobs[3].usage.peak_memory, std::nullopt);
  EXPECT_EQ(history.jobs[4].state, State::kCancelled);
}

TEST(NextflowTrace, ReadsRawFieldsInAnyOrderThoughATagHoldsTheDelimiter) {
  const auto raw = jobs_in(fixture("nextflow-raw.csv"));
  const Job with_units = jobs_in(fixture("nextflow-default.txt")).at(0);
  EXPECT_EQ(raw.at(0).request, (Request{.name = "MAP:ALIGN",
                                        .partition = "cpu",
                                        .cpus = 4,
                                        .nodes = 1,
                                        .memory = Bytes(8 * kGiB),
                                        .time_limit = Seconds(7200)}));
  EXPECT_EQ(raw[0].usage, with_units.usage);
  EXPECT_TRUE(same_attempt(raw[0], with_units));
  EXPECT_EQ(raw.at(1).state, State::kTimeout);
}

TEST(NextflowTrace, WeighsAnExitCodeAgainstTheRestOfTheRecord) {
  for (const auto& [cells, state] :
       std::initializer_list<std::pair<const char*, State>>{{"137,5m,-", State::kOutOfMemory},
                                                            {"137,5m,7.9 GB", State::kOutOfMemory},
                                                            {"137,5m,1 GB", State::kFailed},
                                                            {"137,1h 30s,-", State::kTimeout},
                                                            {"140,59m,-", State::kTimeout},
                                                            {"140,5m,-", State::kFailed},
                                                            {"143,1h,-", State::kTimeout},
                                                            {"143,5m,-", State::kFailed},
                                                            {"2147483647,1h 1m,-", State::kTimeout},
                                                            {"1,1h,-", State::kFailed}}) {
    EXPECT_EQ(job_in(fmt::format("name,status,memory,time,exit,realtime,peak_rss\n"
                                 "A,FAILED,8 GB,1h,{}\n",
                                 cells))
                  .state,
              state)
        << cells;
  }
}

TEST(NextflowTrace, ACachedRowIsTheTaskThatItRepeats) {
  const auto dated = jobs_in(
      "task_id,name,status,submit,realtime\n1,A (x),COMPLETED,1772359200000,1s\n"
      "7,A (x),CACHED,1772359200000,1s\n1,A (x),COMPLETED,1772359900000,1s\n");
  EXPECT_EQ(dated.at(0), dated.at(1));
  EXPECT_FALSE(same_attempt(dated[0], dated.at(2)));
  const auto bare = jobs_in("name,status,realtime\nA,COMPLETED,1s\nA,COMPLETED,1s\nA,CACHED,1s\n");
  ASSERT_EQ(bare.size(), 2U);
  EXPECT_NE(bare[0].id, bare[1].id);
}

TEST(NextflowTrace, SaysWhatItAssumesOfATraceWithNoOutcomes) {
  const History history = must(read_text("process\trealtime\tpeak_rss\nA\t1s\t1 GB\n"));
  EXPECT_EQ(history.jobs.at(0).state, State::kCompleted);
  EXPECT_THAT(history.summary.warnings, testing::Contains(HasSubstr("taken to have completed")));
}

TEST(NextflowTrace, PassesOverAScriptOfSeveralLines) {
  const auto jobs = jobs_in(
      "hash\tscript\tname\tstatus\trealtime\n"
      "0a/1b2c3d\t\n  sort \"$x\"\n  \tA\tCOMPLETED\t2s\n0a/1b2c3e\ttrue\tB\tCOMPLETED\t3s\n");
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_EQ(jobs[0].request.name, "A");
  EXPECT_EQ(jobs[0].elapsed, Seconds(2));
}

TEST(NextflowTrace, NamesWhatIsWrong) {
  for (const auto& [text, reason] : std::initializer_list<std::pair<const char*, const char*>>{
           {"hash,status,realtime\na,COMPLETED,1s\n", "neither process nor name"},
           {"name,status,realtime\nA,COMPLETED,3 weeks\n", "realtime is '3 weeks', not a duration"},
           {"name,status,realtime\nA,DONE,1s\n", "status is 'DONE'"},
           {"name,status,exit,submit\nA,FAILED,1,1772359200\n", "Unix milliseconds"},
           {"name,status,realtime\nA,-,1s\n", "neither a status nor an exit code"},
           {"name,status,start,complete\nA,FAILED,1772359200000,1772359100000\n", "before start"},
           {"name,status,realtime\n", "a header and no rows"}}) {
    EXPECT_THAT(error_of(read_text(text)), HasSubstr(reason));
  }
}

TEST(SnakemakeBenchmark, ReadsEachRepeat) {
  const auto jobs = jobs_in(fixture("snakemake-7.tsv"),
                            {.path = "/w/benchmarks/align/A.tsv", .modified = at(kTenOClock)});
  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_EQ(jobs[0].cluster, "snakemake");
  EXPECT_EQ(jobs[0].request, (Request{.name = "align", .nodes = 1}));
  EXPECT_EQ(jobs[0].start, at(kTenOClock - 100));
  EXPECT_EQ(jobs[0].usage.peak_memory, to_bytes(512.5 * kMiB));
  EXPECT_EQ(jobs[0].usage.cpu_time, Millis(200'502));
  EXPECT_EQ(jobs[1].usage.cpu_time, Seconds(90'000));
  EXPECT_EQ(jobs[2].usage, Usage());

  const auto old = jobs_in("s\th:m:s\n3.5123\t0:00:03\n3.5123\t0:00:03\n", {.rule = "sort"});
  EXPECT_EQ(old.at(0).elapsed, Seconds(4));
  EXPECT_FALSE(same_attempt(old[0], old.at(1)));
}

TEST(SnakemakeBenchmark, TheExtendedFormsTellTheRuleAndItsRequest) {
  const Job table = jobs_in(fixture("snakemake-8.tsv"), {.rule = "other"}).at(0);
  EXPECT_EQ(table.request, (Request{.name = "call_variants",
                                    .cpus = 4,
                                    .nodes = 1,
                                    .memory = Bytes(8000 * kMiB),
                                    .time_limit = Seconds(5400)}));
  const auto lines = jobs_in(fixture("snakemake-8.jsonl"));
  EXPECT_EQ(lines.at(0), table);
  EXPECT_EQ(lines.at(1).request.memory, Bytes(200 * kMiB));
  EXPECT_EQ(lines[1].usage, Usage());
  EXPECT_THAT(
      must(read_text(fixture("snakemake-8.jsonl") + "{\"s\": ")).summary.bad_rows.at(0).reason,
      HasSubstr("not a JSON object"));
}

TEST(SnakemakeBenchmark, FindsTheRuleInAPathOrAsksForIt) {
  for (const char* path :
       {"/w/benchmarks/bwa_mem/A.tsv", "/w/benchmarks/bwa_mem/hg38/A.1.txt.gz",
        "/benchmarks/w/benchmark/bwa_mem.tsv", "/w/benchmarks/A.bwa_mem.benchmark.txt",
        "/w/logs/bwa_mem/A.benchmark.txt", "/w/logs/benchmarks/bwa_mem.jsonl"}) {
    EXPECT_EQ(must(rule_of_benchmark(path, "")), "bwa_mem") << path;
  }
  for (const char* path : {"", "/w/benchmarks/A.bwa_mem.tsv", "/w/out/A.tsv"}) {
    EXPECT_THAT(error_of(rule_of_benchmark(path, "")), HasSubstr("pass --rule")) << path;
  }
  EXPECT_EQ(must(rule_of_benchmark("/w/b/A/bwa_mem.tsv", "b/{sample}/{rule}.tsv")), "bwa_mem");
  EXPECT_EQ(must(rule_of_benchmark("/w/b/bwa_mem_A.tsv", "{rule}_{sample}.tsv")), "bwa_mem");
  EXPECT_THAT(error_of(rule_of_benchmark("/w/a.txt", "{rule}.tsv")), HasSubstr("does not end"));
}

}  // namespace
}  // namespace jobfit::formats
