#pragma once

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "job/job.h"

namespace jobfit {

constexpr Time kWorkloadStart{Seconds(1'700'000'000)};

/// A job of 4 CPUs, 16G and 10 hours that completed, submitted `hour` hours into the workload.
inline Job completed_job(const std::string& user, const std::string& name, double hour,
                         double gigabytes, int64_t seconds) {
  Job job{.id = std::to_string(std::llround(hour * 3600)),
          .request = {.user = user,
                      .name = name,
                      .cpus = 4,
                      .nodes = 1,
                      .gpus = 0,
                      .memory = Bytes(16 * kGiB),
                      .time_limit = Seconds(36000)},
          .submit = kWorkloadStart + to_seconds(hour * 3600),
          .elapsed = Seconds(seconds),
          .state = State::kCompleted};
  job.start = job.submit;
  job.end = *job.start + *job.elapsed;
  job.usage = {.peak_memory = to_bytes(gigabytes * kGiB),
               .memory_source = Source::kTrace,
               .cpu_time = Seconds(3 * seconds),
               .cpu_source = Source::kTrace};
  return job;
}

/// A seeded, made-up cluster: four users with three programs each, a job every ten minutes.
/// User u's program p needs about (u + p + 1) / 2 gigabytes and 10 (u + 1) minutes. User u3's
/// program "crash" fails half of the time.
inline std::vector<Job> made_up_workload(int count) {
  std::mt19937 random(7);
  const auto noise = [&](double width) {
    double sum = -2;
    for (int i = 0; i < 4; ++i) {
      sum += static_cast<double>(random()) / 0x1p32;
    }
    return std::exp(sum * width);
  };
  const std::array<std::string, 3> programs = {"align", "count", "crash"};
  std::vector<Job> jobs;
  for (int i = 0; i < count; ++i) {
    const auto user = static_cast<int>(random() % 4);
    const auto program = static_cast<int>(random() % 3);
    const double gigabytes = (user + program + 1) / 2.0 * noise(0.15);
    Job& job =
        jobs.emplace_back(completed_job("u" + std::to_string(user), programs[program], i / 6.0,
                                        gigabytes, std::llround(600 * (user + 1) * noise(0.3))));
    if (user == 3 && program == 2 && random() % 2 == 0) {
      job.state = State::kFailed;
    }
  }
  return jobs;
}

}  // namespace jobfit
