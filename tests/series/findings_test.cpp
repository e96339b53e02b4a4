#include "service/findings.h"

#include "base/text.h"
#include "cli/findings_text.h"
#include "insight/examination.h"
#include "series/fixture.h"

namespace jobfit {
namespace {

using insight::Finding;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Makes a counter rise by so much a second.
void count(Chunk& stream, Metric metric, const Shape& rate) {
  double total = 0;
  for (Sample& sample : stream.samples) {
    const int64_t second = (sample.at - stream.stream.began) / Seconds(1);
    sample[metric] = std::llround(total += second == 0 ? 0 : 10 * rate(second));
  }
}

void hold(Chunk& stream, Metric metric, int64_t value) {
  for (Sample& sample : stream.samples) {
    sample[metric] = value;
  }
}

/// An hour on 8 CPUs and 16G a node, within a limit of two hours.
class SeriesFindings : public Series {
 protected:
  Job next_job(int64_t nodes = 1, int64_t gpus = 0, State state = State::kCompleted) {
    ++jobs_;
    Job job = with_gpus(
        accounted_job(std::to_string(jobs_), nodes, 3600, kSeriesStart + Seconds(jobs_)), gpus);
    job.request.user = fmt::format("user{}", jobs_);
    job.request.time_limit = Seconds(7200);
    job.state = state;
    job.usage = {};
    return job;
  }

  /// The findings' ids.
  std::string examine(const Job& job, Batch streams = {}) {
    for (Chunk& stream : streams) {
      stream.last = !is_active(job.state);
    }
    sync(job);
    push(streams);
    found = must(
        must(service::Examiner::open(store(), settings)).examine(must(store().find(job.id)).at(0)));
    std::vector<std::string> ids;
    std::ranges::transform(found, std::back_inserter(ids), &Finding::id);
    return join(ids, " ");
  }

  /// Of a job on one node that needs 12G.
  std::string examine(
      const Job& job, const Shape& cpus, const std::function<void(Chunk&)>& add = [](Chunk&) {}) {
    Chunk stream = watched(job, steady(12), cpus);
    add(stream);
    return examine(job, {stream});
  }

  std::string with_gpu(const Shape& percent, double cpus, State state = State::kCompleted) {
    return examine(next_job(1, 1, state), steady(cpus),
                   [&](Chunk& stream) { add_gpu(stream, "GPU-a", percent, steady(26)); });
  }

  service::Settings settings;
  std::vector<Finding> found;

 private:
  int64_t jobs_ = 0;
};

TEST_F(SeriesFindings, NoneForASoundJobOrForMissingData) {
  EXPECT_EQ(examine(next_job(), steady(7.5)), "");
  EXPECT_EQ(with_gpu(steady(90), 5), "");
  EXPECT_EQ(examine(next_job(2, 4)), "");
  const Job half_seen = next_job(2);
  EXPECT_EQ(examine(half_seen, {watched(half_seen, steady(1), steady(1))}), "");
}

TEST_F(SeriesFindings, FromAccountingAlone) {
  Job job = next_job();
  job.request.time_limit = Seconds(86400);
  job.usage = {Bytes(2 * kGiB), {}, Source::kAccounting, Seconds(3550), Source::kAccounting};
  EXPECT_EQ(examine(job), "serial_program memory_oversized time_oversized");
  EXPECT_THAT(found[0].sbatch_flags, ElementsAre("--mem=2800M", "--cpus-per-task=1"));
  EXPECT_EQ(found[0].loss.cpu, 8 * 3600 - 3550);
  EXPECT_EQ(found[1].loss.memory_bytes, 14.0 * kGiB * 3600);
  EXPECT_THAT(found[2].sbatch_flags, ElementsAre("--time=02:00:00"));
  EXPECT_THAT(
      cli::findings_text(found, {}, {}),
      AllOf(HasSubstr(" 2. Too much memory [memory_oversized]\n    Its peak was 2G of the 16G"),
            HasSubstr("Cost: 14 GB-hours\n")));

  must(service::change_setting(settings, "findings.memory_used", "0.1"));
  must(service::change_setting(settings, "findings.ignore", "time_oversized"));
  EXPECT_EQ(examine(job), "serial_program");
  EXPECT_THAT(error_of(service::change_setting(settings, "findings.idle", "5")),
              HasSubstr("share from 0 to 1"));
  EXPECT_THAT(error_of(service::change_setting(settings, "findings.ignore", "tim")),
              HasSubstr("is not one of"));
  settings = {};

  // It may have failed before its peak.
  Job failed = next_job(1, 0, State::kFailed);
  failed.usage = {Bytes(kGiB), {}, Source::kAccounting, Seconds(1), Source::kAccounting};
  EXPECT_EQ(examine(failed), "low_cpu_use");
  Job notebook = next_job(1, 0, State::kTimeout);
  notebook.request.name = "sys/dashboard/sys/Jupyter";
  notebook.usage = failed.usage;
  EXPECT_EQ(examine(notebook), "idle_interactive");
  Job unused = next_job(1, 2);
  unused.usage.gpu_time = Seconds(0);
  EXPECT_EQ(examine(unused), "gpu_unused");
}

TEST_F(SeriesFindings, MemoryThatLikeJobsNeedIsNotTooMuch) {
  Job job;
  for (const int64_t gigabytes : {14, 15, 13, 14, 2}) {
    job = next_job();
    job.request.user = "ada";
    job.usage = {Bytes(gigabytes * kGiB), {}, Source::kTrace};
    sync(job);
  }
  EXPECT_EQ(examine(job), "");
}

TEST_F(SeriesFindings, OfCpusAndNodes) {
  EXPECT_EQ(examine(next_job(), steady(2.9)), "low_cpu_use");
  EXPECT_THAT(found[0].sbatch_flags, ElementsAre("--cpus-per-task=3"));
  EXPECT_EQ(examine(next_job(), burst(0.5, 8, 0, 240)), "low_cpu_use") << "its mean is one CPU";
  EXPECT_THAT(found[0].fix, HasSubstr("jobfit split"));
  for (const auto& [second, id] :
       {std::pair(0.0, "idle_nodes"), {3.0, "node_imbalance"}, {7.0, ""}}) {
    const Job job = next_job(2);
    EXPECT_EQ(examine(job, {watched(job, steady(12), steady(8)),
                            watched(job, steady(12), steady(second), "n2")}),
              id);
  }
}

TEST_F(SeriesFindings, TellItsOwnPressureFromANeighbours) {
  const auto waiting = [](double ready, int64_t threads) {
    return [=](Chunk& stream) {
      count(stream, Metric::kRunQueue, steady(1000 * ready));
      hold(stream, Metric::kThreads, threads);
    };
  };
  Job job = next_job();
  job.request.traits = "1;p:bwa mem;n:bwa mem -k=90;n:bwa mem -t=64";
  EXPECT_EQ(examine(job, steady(8), waiting(56, 65)), "too_many_threads");
  EXPECT_THAT(found[0].fix, HasSubstr("Set bwa mem -t, which is 64, to $SLURM_CPUS_PER_TASK"));
  EXPECT_EQ(examine(next_job(), steady(3.5), waiting(4.5, 9)), "cpu_contention");
  EXPECT_EQ(examine(next_job(), steady(8), waiting(0.1, 300)), "") << "its threads sleep";

  const auto stalled = [](Metric own, Metric node, double bytes, int64_t cache) {
    return [=](Chunk& stream) {
      count(stream, own, steady(500));
      count(stream, node, steady(800));
      for (const Metric metric : {Metric::kReadBytes, Metric::kWriteBytes}) {
        count(stream, metric, steady(bytes));
      }
      for (const Metric metric : {Metric::kReadOps, Metric::kWriteOps}) {
        count(stream, metric, steady(bytes / kMiB));
      }
      hold(stream, Metric::kCache, cache);
    };
  };
  using enum Metric;
  EXPECT_EQ(examine(next_job(), steady(2), stalled(kIoPressure, kNodeIoPressure, 2e8, 0)),
            "io_bound");
  EXPECT_EQ(examine(next_job(), steady(2), stalled(kIoPressure, kNodeIoPressure, 1e4, 0)),
            "io_contention");
  EXPECT_EQ(examine(next_job(), steady(8), stalled(kIoPressure, kNodeIoPressure, 2e8, 0)), "");
  EXPECT_EQ(
      examine(next_job(), steady(2), stalled(kMemoryPressure, kNodeMemoryPressure, 0, 4 * kGiB)),
      "memory_pressure");
  EXPECT_THAT(found[0].sbatch_flags, ElementsAre("--mem=24G"));
  EXPECT_EQ(examine(next_job(), steady(2), stalled(kMemoryPressure, kNodeMemoryPressure, 0, 0)),
            "memory_contention");
  EXPECT_EQ(examine(next_job(), steady(2),
                    [](Chunk& stream) { count(stream, kThrottled, steady(3000)); }),
            "cpu_throttled");
}

TEST_F(SeriesFindings, OfAPodGoByItsRequestsAndLimits) {
  using enum Metric;
  const auto pod = [&](State state = State::kCompleted) {
    Job job = next_job(1, 0, state);
    job.request.scheduler = "kubernetes";
    job.request.cpus = 1;
    job.request.container = {500, 1000, Bytes(64 * kGiB)};
    return job;
  };
  EXPECT_EQ(examine(pod(), steady(0.4)), "");
  EXPECT_EQ(examine(pod(), steady(1),
                    [](Chunk& stream) {
                      count(stream, kThrottled, steady(3000));
                      count(stream, kRunQueue, steady(3000));
                      hold(stream, kThreads, 4);
                    }),
            "cpu_throttled");
  EXPECT_THAT(found[0].sbatch_flags, ElementsAre("limits.cpu=4"));
  // It passes its request of 16G, and would not reach its limit in time.
  for (const auto& [limit, expected] : {std::pair(64, ""), {20, "memory_growth"}}) {
    Job job = pod(State::kRunning);
    job.end.reset();
    job.request.container.memory_limit = Bytes(limit * kGiB);
    const Shape rising = [](int64_t second) { return 8 + amount(second) / 400; };
    EXPECT_EQ(examine(job, {watched(job, rising, steady(0.4))}), expected);
  }
}

TEST_F(SeriesFindings, OfGpus) {
  EXPECT_EQ(with_gpu(steady(0), 5), "gpu_unused");
  EXPECT_EQ(with_gpu(burst(0, 95, 0, 1200), 5), "gpu_idle");
  EXPECT_NEAR(found[0].loss.gpu, 2400, 10);
  EXPECT_EQ(with_gpu(steady(20), 5), "gpu_underused");
  Job burst_its_card = next_job(1, 1, State::kFailed);
  burst_its_card.failure_cause = "gpu_oom";
  burst_its_card.usage.gpu_time = Seconds(100);
  EXPECT_EQ(examine(burst_its_card), "");
  EXPECT_EQ(with_gpu(steady(20), 7.9), "gpu_starved");
  EXPECT_THAT(found[0].sbatch_flags, ElementsAre("--cpus-per-task=16"));
  EXPECT_EQ(with_gpu(steady(20), 1), "gpu_starved");
  EXPECT_THAT(found[0].fix, HasSubstr("num_workers=7"));
  const Job job = next_job(1, 2);
  Chunk stream = watched(job, steady(2), steady(1));
  add_gpu(stream, "GPU-a", steady(95), steady(26));
  add_gpu(stream, "GPU-b", steady(0), steady(0));
  EXPECT_EQ(examine(job, {stream}), "gpu_unused gpu_too_many_cpus gpu_too_much_memory");
  EXPECT_THAT(found[0].evidence, HasSubstr("1 of its 2 GPUs"));
}

TEST_F(SeriesFindings, ASmallerGpuOfTheSite) {
  settings.site = kExampleSite;
  Job job = next_job(1, 1);
  job.request.partition = job.request.qos = "gpu";
  EXPECT_EQ(examine(job, steady(5),
                    [](Chunk& stream) { add_gpu(stream, "GPU-a", steady(45), steady(5)); }),
            "gpu_oversized");
  EXPECT_THAT(found[0].sbatch_flags, ElementsAre("--gres=gpu:2g.10gb:1"));
}

TEST_F(SeriesFindings, AHangIsWorkThatStops) {
  EXPECT_EQ(examine(next_job(1, 0, State::kRunning), burst(0, 8, 0, 2400)), "hang");
  EXPECT_EQ(found[0].loss.cpu, 8 * 1200);
  const auto spins_from = [&](int64_t second) {
    return examine(next_job(1, 1, State::kTimeout), steady(5), [&](Chunk& stream) {
      add_gpu(stream, "GPU-a", steady(100), steady(26));
      for (Sample& sample : std::span(stream.samples).subspan(second / 10)) {
        sample.gpus[0][GpuMetric::kPower] = 70'000;
      }
    });
  };
  EXPECT_EQ(spins_from(2000), "hang");
  EXPECT_THAT(found[0].evidence, HasSubstr("fully busy at only 70 W"));
  EXPECT_EQ(spins_from(0), "") << "small kernels draw as little";
}

TEST_F(SeriesFindings, GrowingMemoryGivesTheTimeOfTheKill) {
  const auto growing = [&](const Shape& gigabytes) {
    const Job job = next_job(1, 0, State::kRunning);
    return examine(job, {watched(job, gigabytes, steady(8))});
  };
  ASSERT_EQ(growing([](int64_t second) {
              return 4 + amount(second) / 400 + (second % 70 == 0 ? 0.1 : 0);
            }),
            "memory_growth");
  EXPECT_NEAR(amount(found[0].kill_at.value() - kSeriesStart), 4800, 60);
  EXPECT_EQ(growing([](int64_t second) { return 9 + amount(second) / 2000; }), "")
      << "its time ends first";
  EXPECT_EQ(growing([](int64_t second) { return std::min(amount(second) / 200, 12.0); }), "");
  EXPECT_EQ(growing([](int64_t second) { return 6 + amount(second % 300) / 40; }), "");
  EXPECT_EQ(growing(burst(9, 14, 2700, 3600)), "");
}

}  // namespace
}  // namespace jobfit
