#include "series/fixture.h"

namespace jobfit {
namespace {

using Join = Series;

Bytes gigabytes(double count) {
  return to_bytes(count * kGiB);
}

/// Without the samples from the second `from` to the second `until`.
Chunk without(Chunk chunk, int64_t from, int64_t until) {
  std::erase_if(chunk.samples, [&](const Sample& sample) {
    const Millis age = sample.at - chunk.stream.began;
    return age >= Seconds(from) && age <= Seconds(until);
  });
  return chunk;
}

Chunk by_run(Chunk chunk, int64_t id = 1) {
  chunk.stream.observer = Stream::Observer::kRun;
  chunk.stream.id = id;
  return chunk;
}

TEST_F(Join, FiguresJoinInEitherOrderAndOutlastLaterSyncs) {
  for (const std::string id : {"7", "8", "9"}) {
    const Job job = accounted_job(id);
    Chunk stream = watched(job, burst(1, 3, 200, 200), burst(1, 4, 300, 350));
    stream.stream.id = std::stoi(id);
    Batch pieces = in_pieces(stream);
    if (id == "7") {
      push(pieces);
      sync(job);
    } else {
      std::reverse(pieces.begin(), id == "8" ? pieces.begin() : pieces.end());
      sync(job);
      push(pieces);
    }
    const Usage expected{.peak_memory = gigabytes(3),
                         .memory_source = Source::kAgent,
                         .cpu_time = Seconds(780),
                         .cpu_source = Source::kAgent,
                         .peak_cpu_percent = 400};
    EXPECT_TRUE(usage(id) == expected) << must(store().find(id)).at(0).job;
    sync(job);
    EXPECT_TRUE(usage(id) == expected) << must(store().find(id)).at(0).job;
  }
  std::vector<std::optional<Bytes>> summarised;
  must(store().scan({}, [&](const JobSummary& job) { summarised.push_back(job.peak_memory); }));
  EXPECT_THAT(summarised, testing::Each(gigabytes(3)));
}

TEST_F(Join, ThePeakIsTheLargestSumAtOneTime) {
  const Job job = accounted_job("7", 2);
  sync(job);
  push({watched(job, burst(1, 4, 100, 150), burst(1, 6, 100, 150))});
  EXPECT_EQ(usage().peak_memory, gigabytes(8)) << "one node of two";
  push({watched(job, burst(2, 3, 400, 450), burst(1, 5, 400, 450), "n2")});
  EXPECT_EQ(usage().peak_memory, gigabytes(6));
  EXPECT_EQ(usage().peak_node_memory, gigabytes(4));
  EXPECT_NEAR(amount(usage().peak_cpu_percent.value()), 700, 3);
  EXPECT_EQ(usage().cpu_time, Seconds(600 + 300 + 600 + 240));
}

TEST_F(Join, PartOfARunNeverLowersAFigure) {
  int id = 0;
  for (const auto& [from, until, ended] : std::vector<std::tuple<int, int, bool>>{
           {0, 100, true}, {300, 310, true}, {500, 600, true}, {500, 600, false}, {0, 600, true}}) {
    const Job job = accounted_job(std::to_string(++id));
    Chunk part = without(watched(job, steady(1), steady(1)), from, until);
    part.stream.id = id;
    part.last = ended;
    sync(job);
    push({part});
    EXPECT_TRUE(usage(job.id) == job.usage) << from << " to " << until;
  }
}

TEST_F(Join, PartOfARunRaisesAFigureButDoesNotStandForAnUnknownOne) {
  Job job = accounted_job();
  Chunk part = without(watched(job, steady(12)), 400, 600);
  part.last = false;
  part.samples.back()[Metric::kOomKills] = 3;
  push({part});
  sync(job);
  job.usage.oom_steps = 0;
  sync(job);
  EXPECT_EQ(usage().peak_memory, gigabytes(12));
  EXPECT_EQ(usage().oom_steps, 1);
  EXPECT_EQ(usage().peak_cpu_percent, std::nullopt);

  job.id = part.stream.job_id = "8";
  part.stream.id = 8;
  job.usage = {};
  push({part});
  sync(job);
  EXPECT_TRUE(usage("8") == Usage{.oom_steps = 1});
}

TEST_F(Join, ANodeThatJoinsLateCountsIfAccountingShowsThatNoWorkWasMissed) {
  for (const auto& [id, accounted] : {std::pair("7", 1200 + 600), {"8", 1200 + 1200}}) {
    Job job = accounted_job(id, 2);
    job.usage.cpu_time = Seconds(accounted);
    Batch streams = {watched(job, steady(1)),
                     watched(accounted_job(id, 2, 300, kSeriesStart + Seconds(200)), steady(2),
                             steady(2), "n2")};
    streams[0].stream.id = streams[1].stream.id = accounted;
    push(streams);
    sync(job);
  }
  EXPECT_EQ(usage("7").peak_memory, gigabytes(3));
  EXPECT_EQ(usage("8").peak_memory, gigabytes(8));
}

TEST_F(Join, AttemptsAndClustersKeepTheirOwnSeries) {
  Job first = accounted_job("5_1");
  first.raw_id = "7";
  first.state = State::kRequeued;
  Job second = accounted_job("5_1", 1, 600, *first.end + Seconds(20));
  second.raw_id = "7";
  Job elsewhere = accounted_job();
  elsewhere.cluster = "auk";
  push({watched(first, steady(1)), watched(second, steady(2))});
  sync(elsewhere);
  EXPECT_TRUE(usage() == elsewhere.usage);
  sync(first);
  sync(second);
  EXPECT_EQ(usage("5_1", 0).peak_memory, gigabytes(1));
  EXPECT_EQ(usage("5_1", 1).peak_memory, gigabytes(2));
  EXPECT_EQ(document("5_1")["nodes"][0]["memory_bytes"][0], 2 * kGiB);
}

TEST_F(Join, ANodeThatBothWatchedCountsOnce) {
  const Job job = accounted_job();
  sync(job);
  push({without(watched(job, steady(2)), 0, 500)});
  EXPECT_EQ(usage().peak_memory, gigabytes(8));
  push({by_run(watched(job, steady(2)))});
  EXPECT_EQ(usage().peak_memory, gigabytes(2));
  EXPECT_EQ(usage().cpu_time, Seconds(1200));
  EXPECT_EQ(document()["nodes"].size(), 1);
  EXPECT_EQ(document()["nodes"][0]["observer"], "run");
}

TEST_F(Join, CommandsSideBySideAddUpAndOneAloneIsNotTheJob) {
  Job job = accounted_job();
  job.usage.cpu_time = Seconds(2400);
  sync(job);
  push({by_run(watched(job, steady(2)))});
  EXPECT_TRUE(usage() == job.usage);
  push({by_run(watched(job, steady(3)), 2)});
  EXPECT_EQ(usage().peak_memory, gigabytes(5));
  EXPECT_EQ(document()["nodes"].size(), 2);
}

TEST_F(Join, ASluidJoinsTheOnlyJobThatFitsIt) {
  const Job job = accounted_job();
  const Job twin = accounted_job("8", 1, 600, kSeriesStart + Seconds(5000));
  Batch streams = {watched(job, steady(1)), watched(twin, steady(1))};
  streams[0].stream.job_id = "sEKNKTV3WPV500";
  streams[1].stream.job_id = "sEKNKTV3WPV600";
  sync(job);
  sync(twin);
  sync(accounted_job("9", 1, 600, *twin.start));
  push(streams);
  EXPECT_EQ(usage("7").peak_memory, gigabytes(1));
  EXPECT_EQ(usage("8").peak_memory, gigabytes(8));
  EXPECT_EQ(usage("9").peak_memory, gigabytes(8));
}

TEST_F(Join, RetentionDropsSeriesAndKeepsFigures) {
  const Job job = accounted_job();
  Chunk orphan = watched(accounted_job("8"), steady(1), steady(1), "n2");
  orphan.last = false;
  Job running = accounted_job("9", 1, 900);
  Chunk live = watched(running, steady(1));
  live.stream.id = 9;
  live.last = false;
  sync(job);
  push({watched(job, steady(2)), orphan});
  push(in_pieces(live));
  must(service::expire_series(store(), *job.end + Seconds(1)));
  EXPECT_EQ(usage().peak_memory, gigabytes(2));
  EXPECT_TRUE(document()["nodes"].empty());
  EXPECT_EQ(rows("streams"), 1);
  sync(running);
  EXPECT_EQ(document("9")["nodes"][0]["samples"], 91);
  must(service::expire_series(store(), *running.end + Seconds(1)));
  EXPECT_EQ(rows("streams") + rows("blocks") + rows("recent"), 0);
}

TEST_F(Join, ADamagedStreamHoldsUpNoOther) {
  push({watched(accounted_job("8"), steady(1), steady(1), "n2")});
  must(store().database().run("UPDATE series_blocks SET packed = ?", {store::Blob{"JFS\1x"}}));
  push({watched(accounted_job(), steady(1))});
  EXPECT_THROW(sync(accounted_job("8")), std::runtime_error);
  EXPECT_THROW(sync(accounted_job("7")), std::runtime_error);
  push({});
  EXPECT_EQ(usage().peak_memory, gigabytes(1));
}

}  // namespace
}  // namespace jobfit
