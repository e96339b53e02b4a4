#pragma once

#include <functional>
#include <optional>
#include <string>

#include "job/summary.h"

namespace jobfit::insight {

/// The defaults are about what a public cloud charges. They weigh one resource against another.
struct Prices {
  std::string currency = "USD";
  double cpu_hour = 0.02;
  double memory_gb_hour = 0.003;
  double gpu_hour = 1.0;

  [[nodiscard]] double cost(double cpu_seconds, double byte_seconds, double gpu_seconds) const;
  bool operator==(const Prices&) const = default;
};

/// One resource over many jobs, in core-seconds, byte-seconds or GPU-seconds.
struct ResourceTally {
  double allocated = 0;
  /// The part of `allocated` held by jobs whose use is known. `used` and `wasted` cover only that.
  double measured = 0;
  double used = 0;
  double wasted = 0;
  /// The part of `allocated` held by jobs that failed, and the part of `wasted`.
  double failed = 0;
  double wasted_by_failed = 0;
  /// Of the jobs that ran: those whose allocation is known, and whose use is known too.
  int64_t allocated_jobs = 0;
  int64_t measured_jobs = 0;

  [[nodiscard]] std::optional<double> efficiency() const;
  [[nodiscard]] std::optional<double> unmeasured_share() const;
  /// Unused, or spent on a job that failed.
  [[nodiscard]] double avoidable() const { return wasted - wasted_by_failed + failed; }
};

struct Tally {
  int64_t jobs = 0;
  int64_t ran = 0;
  /// Of those that ran, the ones that had not ended when they were recorded.
  int64_t running = 0;
  int64_t failed = 0;
  double failed_seconds = 0;
  ResourceTally cpu;
  ResourceTally memory;
  ResourceTally gpu;
  /// Of jobs with series: GPU-seconds of GPUs that never worked, and energy.
  std::optional<double> unused_gpu_seconds;
  std::optional<double> gpu_joules;
  double metered_gpu_seconds = 0;
  /// Of completed jobs that had a time limit.
  double limit_seconds = 0;
  double limited_run_seconds = 0;

  void add(const JobSummary& job);
  /// Run time over time limit.
  [[nodiscard]] std::optional<double> limit_accuracy() const;
  /// The price of one figure of all three resources: cost(prices, &ResourceTally::wasted).
  template <class Figure>
  [[nodiscard]] double cost(const Prices& prices, Figure figure) const {
    return prices.cost(std::invoke(figure, cpu), std::invoke(figure, memory),
                       std::invoke(figure, gpu));
  }
  [[nodiscard]] bool any_measured() const {
    return cpu.measured_jobs + memory.measured_jobs + gpu.measured_jobs > 0;
  }
  [[nodiscard]] bool any_allocated() const {
    return cpu.allocated_jobs + memory.allocated_jobs + gpu.allocated_jobs > 0;
  }
};

}  // namespace jobfit::insight
