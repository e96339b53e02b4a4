#include "base/calendar.h"
#include "cli/report_gpus.h"
#include "cli/timeline.h"
#include "series/fixture.h"
#include "service/causes.h"
#include "service/gpus.h"
#include "service/routes.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class SeriesOfGpus : public Series {
 protected:
  json get(service::Handler route, const net::Query& query = {}) {
    return json::parse(
        must(route({store(), {}, {"root", service::Role::kAdmin}, {.query = query}})).body);
  }
  void report(const std::string& uuid, Time at, std::vector<GpuFlag> flags) {
    push({{.stream = {.node = "n1", .began = at},
           .last = true,
           .cards = {{uuid, "NVIDIA A100", 0, Bytes(40 * kGiB), at, std::move(flags)}}}});
  }
};

TEST_F(SeriesOfGpus, JoinTheJobAndOutlastItsNextRecord) {
  Job job = with_gpus(accounted_job(), 3);
  job.usage.gpu_time = Seconds(1700);
  Chunk stream = watched(job, steady(1));
  add_gpu(stream, "GPU-a", steady(100), burst(2, 8, 100, 200));
  add_gpu(stream, "GPU-b", burst(0, 50, 10, 300), steady(4));
  add_gpu(stream, "GPU-c", steady(0), steady(0));
  sync(job);
  push(in_pieces(stream));
  sync(job);
  EXPECT_EQ(usage().gpu_time, Seconds(750));
  EXPECT_EQ(usage().gpus_used, 2);
  EXPECT_EQ(usage().peak_card_memory, Bytes(8 * kGiB));
  EXPECT_EQ(usage().peak_gpu_memory, Bytes(12 * kGiB));
  EXPECT_EQ(usage().card_memory, Bytes(40 * kGiB));
  EXPECT_EQ(usage().gpu_memory_grabbed, 0);
  EXPECT_NEAR(amount(usage().gpu_joules).value(), 3 * 600 * 50 + 750 * 250, 1000);

  const json gpus = document("7", {{"points", "2"}})["nodes"][0]["gpus"];
  ASSERT_EQ(gpus.size(), 3);
  EXPECT_EQ(gpus[1]["mean_utilisation"], 0.25);
  EXPECT_NEAR(gpus[1]["utilisation"][0].get<double>(), 0.49, 0.01);
  EXPECT_EQ(gpus[0]["memory_bytes"], json({8 * kGiB, 2 * kGiB}));
  EXPECT_EQ(gpus[0]["sm_activity"].dump(), "[null,null]");
  EXPECT_THAT(cli::timeline_text(document().dump(), {}),
              AllOf(ContainsRegex("GPU A +100% \\|#{60}\\|"),
                    HasSubstr("GPU B    NVIDIA A100, 25% busy, 4G of 40G, 18.")));
}

TEST_F(SeriesOfGpus, WhatWasNotReadStaysUnknown) {
  const Job slice = with_gpus(accounted_job("7"), 1);
  Chunk stream = watched(slice, steady(1));
  add_gpu(stream, "MIG-a", steady(0), steady(4));
  for (Sample& sample : stream.samples) {
    sample.gpus[0][GpuMetric::kBusy] = sample.gpus[0][GpuMetric::kPower] = std::nullopt;
  }
  sync(slice);
  push({stream});
  EXPECT_EQ(usage().peak_card_memory, Bytes(4 * kGiB));
  EXPECT_FALSE(usage().gpu_time || usage().gpus_used || usage().gpu_joules);

  // One of its two GPUs was never seen, and then a driver that hung halfway.
  for (const int64_t gpus : {2, 1}) {
    const Job job =
        with_gpus(accounted_job(std::to_string(gpus), 1, 600, kSeriesStart + Seconds(gpus)), gpus);
    stream = watched(job, steady(1));
    add_gpu(stream, "GPU-a", steady(0), steady(4));
    for (size_t place = 30; gpus == 1 && place < stream.samples.size(); ++place) {
      stream.samples[place].gpus.clear();
    }
    sync(job);
    push({stream});
    EXPECT_FALSE(usage(job.id).gpu_time || usage(job.id).peak_gpu_memory) << gpus;
  }
}

TEST_F(SeriesOfGpus, MemoryTakenAllAtOnceIsNoNeed) {
  const std::tuple<std::string, Shape, bool> cases[] = {
      {"", burst(0.3, 38, 20, 600), true},
      {"", burst(0.3, 30.2, 20, 600), true},
      {"", [](int64_t second) { return std::min(amount(second) / 5, 38.0); }, false},
      {"", burst(0.3, 20, 20, 600), false},
      {"1;p:python a.py;m:import torch", burst(0.3, 38, 20, 600), false},
      {"1;p:python a.py;m:import jax", burst(12, 30, 20, 600), true},
      {"1;p:python a.py;m:import tensorflow", steady(6), false}};
  for (int id = 0; const auto& [traits, memory, reserved] : cases) {
    ++id;
    Job job = with_gpus(accounted_job(std::to_string(id), 1, 600, kSeriesStart + Seconds(id)), 1);
    job.request.traits = traits;
    Chunk stream = watched(job, steady(1));
    add_gpu(stream, "GPU-a", steady(90), memory);
    sync(job);
    push({stream});
    job.usage = usage(job.id);
    EXPECT_EQ(reserves_gpu_memory(job), reserved) << id;
  }
}

TEST_F(SeriesOfGpus, TheReportSplitsJobsByTheSizeHeldAndNeeded) {
  for (int id = 0; const double gigabytes : {0.0, 3.0, 8.0, 9.5, 26.0}) {
    ++id;
    const Job job =
        with_gpus(accounted_job(std::to_string(id), 1, 3600, kSeriesStart + Seconds(id)), 1);
    Chunk stream = watched(job, steady(1));
    add_gpu(stream, "GPU-a", steady(gigabytes > 0 ? 50 : 0), steady(gigabytes));
    sync(job);
    push({stream});
  }
  sync(with_gpus(accounted_job("9", 1, 3600), 2));
  sync(accounted_job("10"));
  const json report = get(service::report_route, {{"top", "0"}});
  std::string shares;
  for (const json& share : report["gpu_sizes"]) {
    EXPECT_EQ(share["held_bytes"], 40 * kGiB);
    const json& needed = share["needed_bytes"];
    shares += fmt::format("{}:{} ", needed.is_null() ? -1 : needed.get<int64_t>() / kGiB,
                          share["gpu_s"].get<int>() / 3600);
  }
  EXPECT_EQ(shares, "40:1 20:1 10:2 0:1 -1:2 ");
  EXPECT_THAT(cli::gpus_text(report, {}),
              AllOf(HasSubstr("Idle: 3 of the 5 GPU-hours that were measured, 1 of them on GPUs"),
                    HasSubstr("Energy: 0.75 kWh, in the 5 GPU-hours"),
                    ContainsRegex("40G +no GPU +1 +1\n")));
}

TEST_F(SeriesOfGpus, OneFarBehindItsPeersIsFlagged) {
  const Job job = with_gpus(accounted_job("7", 2), 6);
  Chunk first = watched(job, steady(1));
  Chunk second = watched(job, steady(1), steady(2), "n2");
  add_gpu(first, "GPU-a", steady(100), steady(4));
  add_gpu(first, "GPU-b", steady(100), steady(4));
  add_gpu(first, "GPU-idle", steady(0), steady(0), 210);
  add_gpu(second, "GPU-c", steady(100), steady(4), 1290);
  add_gpu(second, "GPU-d", steady(100), steady(4));
  add_gpu(second, "GPU-slow", steady(100), steady(4), 705);
  sync(job);
  push({first, second});
  const json cards = get(service::gpus_route, {{"since", "0"}})["gpus"];
  ASSERT_EQ(cards.size(), 1);
  EXPECT_EQ(cards[0]["node"], "n2");
  EXPECT_EQ(cards[0]["uuid"], "GPU-slow");
  EXPECT_EQ(cards[0]["flags"][0]["kind"], "straggler");
  EXPECT_EQ(cards[0]["flags"][0]["evidence"],
            "in job 7 it worked at 705 MHz for 00:10:00, while its peers' median was 1410 MHz");
}

TEST_F(SeriesOfGpus, AnOwnerSeesTheFlagsOfTheJobsOwnCardsDuringItsRun) {
  const Job job = with_gpus(accounted_job(), 1);
  Chunk stream = watched(job, steady(1));
  add_gpu(stream, "GPU-a", steady(100), steady(4));
  sync(job);
  push({stream});
  const Time during = kSeriesStart + Seconds(300);
  const Time before = during - std::chrono::hours(1);
  const Time after = during + std::chrono::hours(1);
  report("GPU-a", after,
         {{"xid", "79", during, during}, {"ecc", "", before, before}, {"lost", "", after, after}});
  report("GPU-b", after, {{"xid", "48", during, during}});
  const auto ask_as = [&](const char* user) {
    return service::gpu_flags_route({store(), {}, {user}, {}, "7"});
  };
  EXPECT_EQ(json::parse(must(ask_as("ada")).body)["flags"].dump(),
            R"([{"evidence":"79","kind":"xid","node":"n1","uuid":"GPU-a"}])");
  EXPECT_THAT(error_of(ask_as("eve")), HasSubstr("has no job"));
}

TEST_F(SeriesOfGpus, FlagsKeepTheirLatestEvidenceAndExpire) {
  const Time now = current_time();
  const Time hour_ago = now - std::chrono::hours(1);
  const Time days_ago = now - std::chrono::days(3);
  report("GPU-a", days_ago,
         {{"ecc", "old", days_ago, days_ago}, {"xid", "old", days_ago, days_ago}});
  report("GPU-a", hour_ago, {{"xid", "first", hour_ago, hour_ago}});
  report("GPU-a", now, {{"xid", "after a restart", now, now}});
  report("GPU-a", hour_ago, {{"xid", "first", hour_ago, hour_ago}});
  report("GPU-b", now, {});
  EXPECT_EQ(rows("streams"), 0);
  const json answer = get(service::gpus_route, {{"flagged", "true"}});
  EXPECT_EQ(answer["total"], 2);
  ASSERT_EQ(answer["gpus"].size(), 1);
  const json& flags = answer["gpus"][0]["flags"];
  EXPECT_EQ(flags[0]["active"], false);
  EXPECT_EQ(flags[1], json({{"kind", "xid"},
                            {"active", true},
                            {"evidence", "after a restart"},
                            {"first", amount(hour_ago)},
                            {"last", amount(now)}}));
  EXPECT_THAT(must(service::gpu_metrics(store(), now)),
              AllOf(HasSubstr("{node=\"n1\",uuid=\"GPU-a\",kind=\"xid\"} 1\n"),
                    testing::Not(HasSubstr("ecc")), HasSubstr("flagged_gpus 1\n")));
  must(service::expire_series(store(), hour_ago));
  EXPECT_EQ(get(service::gpus_route)["gpus"][0]["flags"].size(), 1);
  EXPECT_THAT(error_of(take({{.stream = {.node = "n1", .began = now},
                              .cards = {{.uuid = "\xff", .at = now}}}})),
              HasSubstr("a card has"));
}

}  // namespace
}  // namespace jobfit
