#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "job/series.h"

namespace jobfit::bench {

/// A made-up node with eight busy jobs, in which every metric is noisy.
class BusyNode {
 public:
  static constexpr int kJobs = 8;
  static constexpr int kSamplesAPush = 3;
  static constexpr Seconds kInterval{10};

  BusyNode(int64_t number, Instant start) : random_(number), now_(start), next_id_(number * 1000) {
    for (int job = 0; job < kJobs; ++job) {
      streams_[job].node = fmt::format("node{}", number);
      start_job(job);
    }
  }

  /// The next 30 s. With `turn_over`, one job ends and another takes its place.
  Batch push(bool turn_over = false) {
    Batch batch(kJobs);
    for (int job = 0; job < kJobs; ++job) {
      batch[job].stream = streams_[job];
      for (int sample = 1; sample <= kSamplesAPush; ++sample) {
        advance(latest_[job], now_ + sample * kInterval + Millis(random_() % 10));
        batch[job].samples.push_back(latest_[job]);
      }
      batch[job].steps = {
          {"batch", Millis(*latest_[job][Metric::kCpu]), Bytes(around(4e9, 0.1)), 0},
          {"extern", Millis(2), Bytes(kMiB), 0}};
    }
    now_ += kSamplesAPush * kInterval;
    if (turn_over) {
      const auto job = static_cast<int>(random_() % kJobs);
      batch[job].last = true;
      start_job(job);
    }
    return batch;
  }

 private:
  /// Log-normal, and independent of the sample before.
  int64_t around(double median, double spread) {
    return std::llround(median * std::exp(spread * normal_(random_)));
  }

  void start_job(int job) {
    Stream& stream = streams_[job];
    stream = {++next_id_, Stream::Observer::kAgent, "bench", stream.node, "", 1000 + job, now_};
    stream.job_id = std::to_string(stream.id);
    latest_[job].values.fill(0);
  }

  void advance(Sample& sample, Instant at) {
    using enum Metric;
    sample.at = at;
    *sample[kCpu] += around(60'000, 0.1);
    for (const Metric metric : {kReadBytes, kWriteBytes}) {
      *sample[metric] += around(2e8, 0.7);
    }
    for (const Metric metric :
         {kThrottled, kRunQueue, kReadOps, kWriteOps, kCpuPressure, kMemoryPressure, kIoPressure,
          kNodeCpuPressure, kNodeMemoryPressure, kNodeIoPressure}) {
      *sample[metric] += around(500, 0.5);
    }
    sample[kMemory] = around(4e9, 0.1);
    sample[kCache] = around(2e9, 0.2);
    sample[kKernelPeak] = std::max(*sample[kKernelPeak], *sample[kMemory] + *sample[kCache]);
    sample[kThreads] = around(24, 0.1);
    sample.programs.clear();
    for (const char* name : {"python3", "samtools", "bwa", "pigz", "sort"}) {
      sample.programs.push_back({name, Millis(around(12'000, 0.3)), Bytes(around(8e8, 0.1))});
    }
    std::ranges::sort(sample.programs, std::greater(), &ProgramUse::cpu);
  }

  std::minstd_rand random_;
  std::normal_distribution<double> normal_;
  Instant now_;
  int64_t next_id_;
  std::array<Stream, kJobs> streams_;
  std::array<Sample, kJobs> latest_;
};

}  // namespace jobfit::bench
