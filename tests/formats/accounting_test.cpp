// What Slurm's records mean, in text and in JSON.

#include <algorithm>

#include "formats/read.h"

namespace jobfit::formats {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::vector<Job> recorded(std::string_view version, std::string_view suffix) {
  auto jobs = jobs_in(fixture(fmt::format("slurm-{}{}", version, suffix)));
  std::ranges::sort(jobs, {}, [](const Job& job) { return std::pair(job.id, job.submit); });
  return jobs;
}

Job recorded_job(std::string_view version, std::string_view id) {
  const auto jobs = recorded(version, ".txt");
  return jobs.at(std::ranges::find(jobs, id, &Job::id) - jobs.begin());
}

TEST(Recorded, TextJsonAndTableAgree) {
  for (const std::string_view version : {"22.05", "24.11"}) {
    auto text = recorded(version, ".txt");
    auto json = recorded(version, ".json.gz");
    const auto table = recorded(version, "-table.txt");
    ASSERT_EQ(text.size(), 13U);
    ASSERT_EQ(json.size(), 13U);
    ASSERT_EQ(table.size(), 13U);
    for (size_t i = 0; i < text.size(); ++i) {
      Job& job = text[i];
      // The JSON of 22.05 has CPU time on steps only, and no exit code for a failed script.
      EXPECT_NEAR(amount(*json[i].usage.cpu_time), amount(*job.usage.cpu_time), 0.003);
      json[i].usage.cpu_time = job.usage.cpu_time;
      if (version == "22.05" && job.state == State::kFailed) {
        EXPECT_EQ(std::exchange(json[i].exit_code, 3), std::nullopt);
        json[i].exit_signal = 0;
      }
      EXPECT_EQ(json[i], job);
      // The table lacks these columns, or cuts them short.
      job.cluster = job.raw_id = job.node_list = job.request.qos = job.request.gpu_model = "";
      job.request.gpus.reset();
      EXPECT_EQ(table[i], job);
    }
  }
}

TEST(Recorded, GivesEveryFactOfAJob) {
  EXPECT_EQ(recorded_job("24.11", "7"), (Job{.cluster = "lab",
                                             .id = "7",
                                             .request = {.user = "bob",
                                                         .account = "biology",
                                                         .name = "gpu",
                                                         .partition = "gpu",
                                                         .qos = "normal",
                                                         .gpu_model = "a100",
                                                         .cpus = 1,
                                                         .nodes = 1,
                                                         .gpus = 1,
                                                         .memory = Bytes(kGiB),
                                                         .time_limit = Seconds(1800)},
                                             .submit = at(1798177328),
                                             .start = at(1798177340),
                                             .end = at(1798177345),
                                             .elapsed = Seconds(5),
                                             .state = State::kCompleted,
                                             .exit_code = 0,
                                             .exit_signal = 0,
                                             .node_list = "n2",
                                             .usage = {.peak_memory = Bytes(129490944),
                                                       .memory_source = Source::kAccounting,
                                                       .cpu_time = Millis(517),
                                                       .cpu_source = Source::kAccounting}}));
}

TEST(Recorded, KeepsIdsAttemptsAndSteps) {
  const auto [jobs, summary] = must(read_text(fixture("slurm-24.11.txt")));
  EXPECT_EQ(summary.array_ranges, 1);
  EXPECT_EQ(summary.steps, 18);
  EXPECT_EQ(std::ranges::count(jobs, "10", &Job::id), 2);
  EXPECT_EQ(recorded_job("24.11", "10").state, State::kRequeued);
  EXPECT_EQ(recorded_job("24.11", "4_1").raw_id, "9");
  EXPECT_EQ(recorded_job("24.11", "11+1").raw_id, "12");
  EXPECT_EQ(recorded_job("24.11", "8").request.name, "a|b");
  EXPECT_EQ(recorded_job("24.11", "2").usage.peak_memory, Bytes(8470528 + 318390272 + 108265472));
  EXPECT_EQ(recorded_job("24.11", "6").usage.peak_memory, Bytes(4517888 + 531714048));
  EXPECT_EQ(recorded_job("24.11", "6").usage.peak_node_memory, Bytes(4517888 + 265867264));
  // This Slurm sampled one of job 6's two tasks, and none of job 11+1's.
  EXPECT_EQ(recorded_job("22.05", "6").usage.memory_source, Source::kLargestTask);
  EXPECT_EQ(recorded_job("22.05", "11+1").usage.peak_memory, std::nullopt);
}

TEST(Json, ReadsTheShapeOfEachVersion) {
  for (const std::string_view version : {"21.08", "23.02", "23.11", "25.11"}) {
    const Job job = job_in(fixture(fmt::format("shape-{}.json", version)));
    EXPECT_EQ(job, job_in("JobID|JobIDRaw|Cluster|User|JobName|State|ExitCode|Submit|Start|End|"
                          "Timelimit|AllocTRES|TotalCPU|TRESUsageInTot\n"
                          "70_3|73|tern|ann|fold|FAILED|2:0|1700000000|1700000100|1700000700|"
                          "01:00:00|cpu=4,mem=8G,node=1,gres/gpu=2|20:00.500|\n"
                          "70_3.batch|73.batch|tern||batch|FAILED|2:0||||||20:00.500|mem=3G\n"))
        << version;
  }
}

TEST(Json, SaysWhyItHoldsNoJobs) {
  for (const auto& [text, reason] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"jobs": []})", "--starttime"},
           {R"({"nodes": []})", "no list of \"jobs\""},
           {R"({"jobs": [{"job_id": 1, "job_state": "RUNNING"}]})", "queue entry"},
           {R"({"jobs": [{"job_id": "x"}]})", "job_id is '\"x\"', not a number"},
           {"{\"jobs\": [\n{\"job_id\": 1", "line 2: the JSON ends early"},
           {"{\"jobs\": [\n\n oops]}", "line 3: not valid JSON"}}) {
    EXPECT_THAT(error_of(read_text(text)), HasSubstr(reason));
  }
}

TEST(Json, AnArrayElementThatRanIsAJobEvenWithoutItsIndex) {
  EXPECT_EQ(job_in(replaced(fixture("shape-21.08.json"), "\"task_id\"", "\"other\"")).id, "73");
}

TEST(Json, ReadsJoinedDocumentsAndKeepsGoodJobs) {
  const std::string good = R"({"job_id": 5, "state": {"current": "COMPLETED"}})";
  const auto history = must(read_text(fmt::format("{0}\n[{0},\n{{\"job_id\": 6}}]", good)));
  EXPECT_EQ(history.jobs.size(), 2U);
  ASSERT_EQ(history.summary.bad_row_count, 1);
  EXPECT_EQ(history.summary.bad_rows[0].line, 3);
}

Job job_with(std::string_view columns, std::string_view cells) {
  return job_in(fmt::format("JobID|State|Elapsed|{}\n1|COMPLETED|01:00:00|{}\n", columns, cells));
}

TEST(Request, MemoryComesFromTheBestColumn) {
  for (const auto& [cells, megabytes] :
       std::initializer_list<std::pair<const char*, int64_t>>{{"500Mc||", 4000},
                                                              {"2Gn||", 4096},
                                                              {"2G||", 2048},
                                                              {"62.50G||", 64000},
                                                              {"300||", 300},
                                                              {"2Gn|mem=3G|", 3072},
                                                              {"2Gn|mem=3G|mem=5G", 5120},
                                                              {"0||cpu=8,mem=190G", 194560},
                                                              {"0||", 0},
                                                              {"0n||", 0},
                                                              {"0?||", 0}}) {
    EXPECT_EQ(job_with("NCPUS|NNodes|ReqMem|ReqTRES|AllocTRES", fmt::format("8|2|{}", cells))
                  .request.memory,
              megabytes > 0 ? std::optional(Bytes(megabytes * kMiB)) : std::nullopt)
        << cells;
  }
}

TEST(Request, CountsEachGpuOnce) {
  for (const auto& [tres, gpus] : std::initializer_list<std::pair<const char*, int64_t>>{
           {"cpu=1", 0},
           {"gres/gpu=2,gres/gpu:a100=2", 2},
           {"gres/gpu:a100=2,gres/gpu:v100=1", 3},
           {"gres/gpu=1,gres/gpumem=40G,gres/gpuutil=90", 1}}) {
    EXPECT_EQ(job_with("AllocTRES", tres).request.gpus, gpus) << tres;
  }
  EXPECT_EQ(job_with("NCPUS", "1").request.gpus, std::nullopt);
  EXPECT_EQ(job_with("AllocGRES|AllocTRES", "gpu:v100:2|cpu=1").request.gpus, 2);
}

TEST(Request, TimeLimitsAndTheirUnknowns) {
  EXPECT_EQ(job_with("TimelimitRaw", "90").request.time_limit, Seconds(5400));
  EXPECT_EQ(job_with("Timelimit", "2-01:30:00").request.time_limit, Seconds(178200));
  for (const char* word : {"UNLIMITED", "Partition_Limit", "INVALID", ""}) {
    EXPECT_EQ(job_with("Timelimit", word).request.time_limit, std::nullopt);
    EXPECT_EQ(job_with("TimelimitRaw", word).request.time_limit, std::nullopt);
  }
}

TEST(Times, AreLocalAndElapsedOutranksThem) {
  // Summer time ended in Oslo during this job.
  const Job job = jobs_in(
      "JobID|State|Start|End|ElapsedRaw\n"
      "1|COMPLETED|2025-10-26T01:30:00|2025-10-26T03:30:00|600\n",
      {.timezone = must(Timezone::named("Europe/Oslo"))})[0];
  EXPECT_EQ(job.start, at(1761435000));
  EXPECT_EQ(job.end, at(1761435000 + 3 * 3600));
  EXPECT_EQ(job.elapsed, Seconds(600));
  EXPECT_EQ(job_with("Start|End", "None|Unknown").start, std::nullopt);
}

/// A job that ran from 1000 to 1100. A step is "name|Start|End|NTasks|MaxRSS|AveRSS|total|hosts".
Usage usage_of(std::initializer_list<const char*> steps, int nodes = 1) {
  std::string text = fmt::format(
      "State|NNodes|JobID|Start|End|NTasks|MaxRSS|AveRSS|TRESUsageInTot|NodeList\n"
      "COMPLETED|{}|1|1000|1100|||||\n",
      nodes);
  for (const char* step : steps) {
    text += fmt::format("COMPLETED|1|1.{}\n", step);
  }
  return job_in(text).usage;
}

TEST(Steps, PeakIsTheLargestSumOfStepsThatOverlap) {
  struct Case {
    std::initializer_list<const char*> steps;
    int64_t megabytes;
  };
  for (const auto& [steps, megabytes] : std::initializer_list<Case>{
           {{"0|1000|1100|4|100M|50M|mem=300M|"}, 300},
           {{"0|1000|1100|4|100M|50M||"}, 200},
           {{"0|1000|1100|4|100M|||"}, 400},
           {{"0|1000|1100|4|100M|10M|mem=20M|"}, 100},
           {{"batch|1000|1100|1|5M|||", "extern|1000|1100|1|1M|900M||"}, 6},
           {{"batch|1000|1100|1|5M|||", "0|1000|1050|1|70M|||", "1|1050|1100|1|90M|||"}, 95},
           {{"batch|1000|1100|1|5M|||", "0|1000|1051|1|70M|||", "1|1050|1100|1|90M|||"}, 165},
           {{"0|1000|1000|1|70M|||", "1|1000|1000|1|90M|||"}, 90},
           {{"interactive|1000|1100|1|8M|||", "0|1010|1020|1|70M|||"}, 78},
           {{"batch|1000|1100|1|5M|||", "batch|1000|1100|1|7M|||"}, 7}}) {
    EXPECT_EQ(usage_of(steps).peak_memory, Bytes(megabytes * kMiB)) << *steps.begin();
  }
}

TEST(Steps, WhatWasNotSampledIsUnknown) {
  EXPECT_EQ(usage_of({"batch|1000|1100|1|0|0|mem=0|", "extern|1000|1100|1|4K|||"}), Usage());
  EXPECT_EQ(usage_of({"batch|1000|1100|1|16?|||"}), Usage());
  EXPECT_EQ(usage_of({"0|1000|1100||9M|||"}).memory_source, Source::kLargestTask);
}

TEST(Steps, MustCoverTheNodes) {
  EXPECT_EQ(usage_of({"batch|1000|1100|1|5M|||n1", "extern|1000|1100|2|1M|||n[1-2]"}, 2), Usage());
  EXPECT_EQ(usage_of({"0|1000|1100|1|5M|||n1", "1|1000|1100|1|5M|||n1"}, 2), Usage());
  EXPECT_EQ(usage_of({"0|1000|1100|1|5M|||n1", "1|1000|1100|1|5M|||n2"}, 2).peak_memory,
            Bytes(10 * kMiB));
}

TEST(Steps, TinyCpuUseIsAFigureAndZeroIsNot) {
  EXPECT_EQ(job_with("NCPUS|TotalCPU", "64|00:01.000").usage.cpu_time, Millis(1000));
  const auto history = must(read_text("JobID|State|Elapsed|TotalCPU\n1|FAILED|10:00|00:00:00\n"));
  EXPECT_EQ(history.jobs[0].usage, Usage());
  EXPECT_THAT(history.summary.warnings, Contains(HasSubstr("sacct -X")));
}

TEST(Steps, AKilledStepCountsAndExit137DoesNot) {
  const auto jobs = jobs_in(
      "JobID|State|Elapsed|ExitCode\n1|COMPLETED|10:00|0:0\n1.0|OUT_OF_ME+|10:00|0:125\n"
      "2|FAILED|10:00|137:0\n");
  EXPECT_TRUE(ran_out_of_memory(jobs.at(0)));
  EXPECT_FALSE(ran_out_of_memory(jobs.at(1)));
}

TEST(Steps, GiveGpuUse) {
  const Job job = job_in(
      "JobID|State|Elapsed|AllocTRES|TRESUsageInTot\n1|COMPLETED|10:00|gres/gpu=2|\n"
      "1.batch|COMPLETED|10:00||gres/gpumem=3G,gres/gpuutil=150\n");
  EXPECT_EQ(job.usage.gpu_time, Seconds(900));
  EXPECT_EQ(job.usage.peak_gpu_memory, Bytes(3 * kGiB));
  const auto idle_on = [](std::string_view type, std::string_view memory) {
    return job_in(fmt::format("JobID|State|Elapsed|AllocTRES|TRESUsageInTot\n1|COMPLETED|10:00|"
                              "gres/gpu:{}=1|\n"
                              "1.batch|COMPLETED|10:00||gres/gpumem={},gres/gpuutil=0\n",
                              type, memory))
        .usage.gpu_time;
  };
  EXPECT_EQ(idle_on("a100", "3G"), Seconds(0));
  EXPECT_EQ(idle_on("a100", "0"), std::nullopt);
  EXPECT_EQ(idle_on("2g.10gb", "3G"), std::nullopt);
}

TEST(Steps, WithoutTheirJobAreExplained) {
  const std::string text = "JobID|State|Elapsed\n1.0|COMPLETED|10:00\n";
  EXPECT_THAT(error_of(read_text(text)), HasSubstr("jobs whose own rows are absent"));
  EXPECT_EQ(must(read_text(text + "2|COMPLETED|10:00\n")).summary.stray_steps, 1);
}

TEST(Swf, MultipliesOutProcessorsAndKeepsUnknowns) {
  const auto jobs = jobs_in(fixture("workload.swf"));
  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_EQ(jobs[0], (Job{.id = "1",
                          .request = {.user = "u7",
                                      .account = "g2",
                                      .name = "app3",
                                      .partition = "q1",
                                      .cpus = 4,
                                      .memory = Bytes(8 * kMiB),
                                      .time_limit = Seconds(3600)},
                          .submit = at(900000010),
                          .start = at(900000015),
                          .end = at(900000115),
                          .elapsed = Seconds(100),
                          .state = State::kCompleted,
                          .usage = {.peak_memory = Bytes(4 * kMiB),
                                    .memory_source = Source::kTrace,
                                    .cpu_time = Seconds(362),
                                    .cpu_source = Source::kTrace}}));
  EXPECT_EQ(jobs[1].state, State::kTimeout);
  EXPECT_EQ(jobs[1].usage, Usage());
  EXPECT_EQ(jobs[2].state, State::kCancelled);
  EXPECT_EQ(jobs[2].start, std::nullopt);
}

}  // namespace
}  // namespace jobfit::formats
