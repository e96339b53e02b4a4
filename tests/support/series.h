#pragma once

#include <functional>

#include "job/job.h"
#include "job/series.h"

namespace jobfit {

constexpr Time kSeriesStart{Seconds(1'700'000'000)};

/// A value for each second of a run.
using Shape = std::function<double(int64_t second)>;

inline Shape steady(double value) {
  return [=](int64_t) { return value; };
}

/// `high` from the second `from` to the second `until`, and otherwise `low`.
inline Shape burst(double low, double high, int64_t from, int64_t until) {
  return [=](int64_t second) { return second >= from && second <= until ? high : low; };
}

/// A job that completed with 8 CPUs and 16G a node, of which accounting saw 8G and one CPU.
inline Job accounted_job(const std::string& id = "7", int64_t nodes = 1, int64_t seconds = 600,
                         Time start = kSeriesStart) {
  return {.cluster = "tern",
          .id = id,
          .request = {.user = "ada",
                      .account = "physics",
                      .name = "fold",
                      .cpus = 8 * nodes,
                      .nodes = nodes,
                      .gpus = 0,
                      .memory = Bytes(16 * kGiB * nodes),
                      .time_limit = Seconds(36000)},
          .submit = start - Seconds(1),
          .start = start,
          .end = start + Seconds(seconds),
          .elapsed = Seconds(seconds),
          .state = State::kCompleted,
          .node_list = fmt::format("n[1-{}]", nodes),
          .usage = {.peak_memory = Bytes(8 * kGiB),
                    .memory_source = Source::kAccounting,
                    .cpu_time = Seconds(seconds),
                    .cpu_source = Source::kAccounting}};
}

/// An agent's whole stream of a job on a node, sampled every 10 s.
inline Chunk watched(const Job& job, const Shape& gigabytes, const Shape& cpus = steady(2),
                     const std::string& node = "n1") {
  Chunk chunk{.stream = {.id = job.start->time_since_epoch().count(),
                         .cluster = job.cluster,
                         .node = node,
                         .job_id = job.raw_id.empty() ? job.id : job.raw_id,
                         .began = *job.start},
              .last = true};
  int64_t cpu = 0;
  for (int64_t second = 0; second <= job.elapsed->count(); second += 10) {
    Sample& sample = chunk.samples.emplace_back(Sample{*job.start + Seconds(second)});
    const auto spent = static_cast<int64_t>(second == 0 ? 0 : cpus(second) * 10'000);
    sample[Metric::kCpu] = cpu += spent;
    sample[Metric::kMemory] = to_bytes(gigabytes(second) * kGiB).count();
    sample.programs = {{"fold", Millis(spent), Bytes(kGiB)}};
  }
  return chunk;
}

inline Job with_gpus(Job job, int64_t count) {
  job.request.gpus = count;
  job.request.gpu_model = "a100";
  return job;
}

/// A card of 40G that draws 50 W when idle and 300 W when busy.
inline void add_gpu(Chunk& stream, const std::string& uuid, const Shape& percent,
                    const Shape& gigabytes, int64_t clock = 1410) {
  for (Sample& sample : stream.samples) {
    const int64_t second = (sample.at - stream.stream.began) / Seconds(1);
    GpuUse& use = sample.gpus.emplace_back(GpuUse{uuid, "NVIDIA A100"});
    use[GpuMetric::kBusy] = static_cast<int64_t>(percent(second));
    use[GpuMetric::kMemory] = to_bytes(gigabytes(second) * kGiB).count();
    use[GpuMetric::kMemorySize] = 40 * kGiB;
    use[GpuMetric::kPower] = 50'000 + 2500 * *use[GpuMetric::kBusy];
    use[GpuMetric::kPowerLimit] = 300'000;
    use[GpuMetric::kClock] = clock;
  }
}

/// As an agent pushes it.
inline Batch in_pieces(const Chunk& whole, size_t samples = 3) {
  Batch pieces;
  for (size_t place = 0; place < whole.samples.size(); ++place) {
    if (place % samples == 0) {
      pieces.push_back({whole.stream});
    }
    pieces.back().samples.push_back(whole.samples[place]);
  }
  pieces.back().steps = whole.steps;
  pieces.back().last = whole.last;
  return pieces;
}

}  // namespace jobfit
