#include <random>

#include "cli/timeline.h"
#include "series/fixture.h"

namespace jobfit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Job running(Job job) {
  job.state = State::kRunning;
  job.end.reset();
  job.usage = {};
  return job;
}

TEST_F(Series, ALastSampleJustAfterAnotherMakesNoSpike) {
  const Job job = accounted_job("7", 1, 100);
  Chunk stream = watched(job, [](int64_t) { return 1.0; });
  Sample last = stream.samples.back();
  last.at += Millis(6);
  *last[Metric::kCpu] += 100;
  stream.samples.push_back(last);
  sync(job);
  push({stream});
  const auto cpus = document("7")["nodes"].at(0)["cpus"];
  EXPECT_NEAR(cpus.back().get<double>(), cpus[cpus.size() - 2].get<double>(), 0.1);
}

TEST_F(Series, SamplesAreKeptOnceInAnyOrder) {
  const Job job = accounted_job("7", 1, 6000);
  Chunk stream = watched(job, [](int64_t second) { return amount(1 + second / 100 % 7); });
  stream.steps = {{"batch", Seconds(9), Bytes(kGiB), 0}};
  Batch pieces = in_pieces(stream);
  const Batch recut = in_pieces(stream, 50);
  pieces.insert(pieces.end(), recut.begin(), recut.end());
  std::ranges::shuffle(pieces, std::mt19937(1));
  sync(job);
  push(pieces);
  const auto node = document("7", {{"points", "1000"}})["nodes"].at(0);
  ASSERT_EQ(node["samples"], 601);
  for (size_t place = 0; place < 601; ++place) {
    ASSERT_EQ(node["time"][place], amount(kSeriesStart) + amount(10 * int64_t(place)));
    ASSERT_EQ(node["memory_bytes"][place], *stream.samples[place][Metric::kMemory]);
  }
  EXPECT_EQ(node["steps"].size(), 1);
  const int64_t blocks = rows("blocks");
  push(recut);
  EXPECT_EQ(rows("blocks"), blocks);
  EXPECT_EQ(document("7", {{"points", "1000"}})["nodes"].at(0), node);
}

TEST_F(Series, PushesAreMergedIntoFewBlocks) {
  const Job job = accounted_job("7", 1, 9000);
  Batch pieces = in_pieces(watched(job, steady(1)));
  const Batch last = {pieces.back()};
  pieces.pop_back();
  sync(running(job));
  push(pieces);
  EXPECT_LT(rows("recent"), 80);
  EXPECT_EQ(document()["nodes"][0]["samples"], 900);
  EXPECT_EQ(document()["nodes"][0]["ended"], false);
  push(last);
  EXPECT_EQ(rows("recent"), 0);
  EXPECT_LE(rows("blocks"), 7);
  EXPECT_EQ(usage().peak_memory, std::nullopt) << "the scheduler has not said that it ended";
}

TEST_F(Series, ABadBatchIsRefusedWhole) {
  const Chunk good = watched(accounted_job(), steady(1));
  const std::pair<std::string, void (*)(Chunk&)> faults[] = {
      {"no node", [](Chunk& chunk) { chunk.stream.node = ""; }},
      {"not UTF-8", [](Chunk& chunk) { chunk.stream.cluster = "\xff"; }},
      {"not UTF-8", [](Chunk& chunk) { chunk.stream.job_id += '\0'; }},
      {"time is out", [](Chunk& chunk) { chunk.samples.back().at = Instant::max(); }},
      {"do not rise", [](Chunk& chunk) { chunk.samples[1].at = chunk.samples[0].at; }},
      {"negative", [](Chunk& chunk) { chunk.samples[1][Metric::kCache] = -1; }},
      {"32 programs", [](Chunk& chunk) { chunk.samples[1].programs.resize(33); }},
      {"100000 steps", [](Chunk& chunk) { chunk.steps.resize(100'001); }}};
  for (const auto& [message, spoil] : faults) {
    Batch batch = {good, good};
    spoil(batch[1]);
    const Status status = take(batch);
    ASSERT_THAT(error_of(status), HasSubstr(message));
    EXPECT_TRUE(status.error().wrong_usage);
  }
  EXPECT_EQ(rows("streams") + rows("recent") + rows("blocks"), 0);
}

TEST_F(Series, TotalsCountWhatCameBeforeTheFirstSample) {
  const Job job = accounted_job("7", 1, 100);
  Chunk stream = watched(job, steady(1));
  for (int64_t written = 40; Sample & sample : stream.samples) {
    sample[Metric::kWriteBytes] = written++;
  }
  sync(job);
  push({stream});
  EXPECT_EQ(document()["nodes"][0]["write_bytes"], 50);
  EXPECT_EQ(document("7", {{"from", "1700000030"}})["nodes"][0]["write_bytes"], 7);
}

TEST_F(Series, CountersBecomeRatesAndWhatIsUnknownIsNull) {
  const Job job = accounted_job("7", 1, 100);
  Chunk stream = watched(job, steady(1), steady(2.048));
  stream.samples.erase(stream.samples.begin() + 3, stream.samples.begin() + 8);
  stream.samples[1][Metric::kReadBytes] = 100;
  stream.samples[2][Metric::kReadBytes] = 600;
  sync(job);
  push({stream});
  const auto node = document()["nodes"].at(0);
  EXPECT_EQ(node["cpus"].dump(), "[null,2.048,2.048,null,null,2.048,2.048]");
  EXPECT_EQ(node["read_bytes_per_s"].dump(), "[null,null,50,null,null,null,null]");
  EXPECT_EQ(node["memory_bytes"][3], nullptr);
  EXPECT_EQ(node["write_bytes"], nullptr);
  EXPECT_EQ(node["cpu_time_s"], 204.8);
  EXPECT_EQ(node["gaps"].dump(), R"([{"from":1700000020,"until":1700000080}])");
  EXPECT_EQ(node["programs"][0]["name"], "fold");
}

TEST_F(Series, SlowSamplingIsNotAGap) {
  Chunk stream = watched(accounted_job(), steady(1));
  std::erase_if(stream.samples, [](const Sample& sample) {
    const Millis age = sample.at - kSeriesStart;
    return age > Seconds(60) && age % Seconds(60) != Millis();
  });
  sync(accounted_job());
  push({stream});
  EXPECT_TRUE(document()["nodes"][0]["gaps"].empty());
  EXPECT_EQ(usage().memory_source, Source::kAgent);
}

TEST_F(Series, DaysOfSamplesAreThinnedToTheirPeaks) {
  const Job job = accounted_job("7", 1, 3L * 86400);
  Chunk stream = watched(job, burst(1, 9, 100'000, 100'000));
  stream.last = false;
  sync(running(job));
  push(in_pieces(stream, 5000));
  const auto node = document("7", {{"points", "40"}})["nodes"].at(0);
  EXPECT_EQ(node["time"].size(), 40);
  EXPECT_EQ(std::ranges::count(node["memory_bytes"].get<std::vector<int64_t>>(), 9 * kGiB), 1);
  const auto part = document("7", {{"from", "1700099990"}, {"until", "1700100010"}})["nodes"].at(0);
  EXPECT_EQ(part["memory_bytes"], nlohmann::json({kGiB, 9 * kGiB, kGiB}));
  EXPECT_TRUE(document("7", {{"node", "n2"}})["nodes"].empty());
  for (const char* points : {"0", "x", "10001"}) {
    EXPECT_TRUE(ask("7", {{"points", points}}).error().wrong_usage);
  }
}

TEST_F(Series, AnotherUsersJobIsAsOneThatDoesNotExist) {
  using service::Role;
  const Error absent = ask("7").error();
  EXPECT_EQ(absent.cause, Cause::kNotFound);
  sync(accounted_job());
  EXPECT_TRUE(ask("7", {}, {"ada"}).ok());
  EXPECT_TRUE(ask("7", {}, {"bob", Role::kCoordinator, {"physics"}}).ok());
  for (const auto& refused : {ask("7", {}, {"bob"}), ask("7", {{"cluster", "auk"}}),
                              ask("7", {}, {"bob", Role::kCoordinator, {"botany"}})}) {
    ASSERT_EQ(error_of(refused), absent.message);
    EXPECT_EQ(refused.error().cause, Cause::kNotFound);
  }
}

TEST_F(Series, TheTimelineShowsUseAgainstTheLimits) {
  const Job job = accounted_job();
  Chunk stream = watched(job, burst(4, 16, 100, 190), burst(2, 8, 400, 490));
  for (int64_t place = 0; Sample & sample : stream.samples) {
    sample[Metric::kReadBytes] = std::min<int64_t>(place, 10) * 80 * kMiB;
    sample[Metric::kIoPressure] = std::min<int64_t>(place++, 10) * 8192;
    sample[Metric::kCpuPressure] = 0;
    sample.programs[0].name = "fo\x1b[2Jld";
  }
  stream.samples.erase(stream.samples.begin() + 26, stream.samples.begin() + 30);
  sync(job);
  EXPECT_EQ(cli::timeline_text(must(ask("7")).body, {}), "");
  push({stream});
  const std::string text = cli::timeline_text(must(ask("7")).body, {});
  EXPECT_EQ(text, R"(Timeline on n1
Memory       16G |          ##########                                        |
                 |          ##########                                        |
                 |          ##########                                        |
                 |##########################    ##############################|
CPUs           8 |                                        ##########          |
                 |                                        ##########          |
                 |                                        ##########          |
                 | #########################     #############################|
Read        8M/s | ##########_______________     _____________________________|
I/O wait    100% | ##########_______________     _____________________________|
                  00:00:00                                            00:10:00
Peak     memory 16G of 16G, CPUs 8 of 8
I/O      800M read
Busiest  fo\x1b[2Jld (00:29:21 CPU, 1G)
Unseen   00:00:50 with no samples
)");
  EXPECT_THAT(cli::timeline_text(must(ask("7")).body, {.terminal = true, .unicode = true}),
              AllOf(HasSubstr("\u2588"), Not(HasSubstr("#"))));
  for (const char* odd : {"", "[]", R"({"nodes":7})", R"({"nodes":[3,{"time":"x"}]})"}) {
    EXPECT_EQ(cli::timeline_text(odd, {}), "");
  }
}

TEST_F(Series, OnlyAFewNodesAreDrawn) {
  const Job job = accounted_job("7", 20, 60);
  sync(job);
  for (int node = 1; node <= 20; ++node) {
    push({watched(job, steady(1), steady(1), fmt::format("n{}", node))});
  }
  EXPECT_EQ(usage().peak_memory, Bytes(20 * kGiB));
  EXPECT_EQ(document()["nodes"].size(), 16);
  EXPECT_EQ(document("7", {{"node", "n9"}})["nodes"].at(0)["node"], "n9");
  EXPECT_THAT(cli::timeline_text(must(ask("7")).body, {}),
              AllOf(HasSubstr("memory 1G of 16G"), HasSubstr("Not drawn: 16 more nodes")));
}

}  // namespace
}  // namespace jobfit
