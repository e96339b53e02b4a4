#pragma once

#include "gpu/ledger.h"
#include "gpu/monitor.h"

namespace jobfit::service {

/// One GPU over a whole command.
struct RunGpu {
  std::string uuid;
  std::string model;
  std::optional<Bytes> peak_memory;
  std::optional<Bytes> memory;
  /// From 0 to 1, of the time from the command's first process there to its end.
  std::optional<double> busy;
  std::optional<double> joules;
};

/// The GPUs of this process's descendants, and of the Slurm job that it is in.
class RunGpus {
 public:
  /// Before any thread or child. Null if there is no NVML, or Slurm gave the job no GPU.
  static std::unique_ptr<RunGpus> start();
  RunGpus(gpu::Probe probe, const host::SharedFolder& proc, const host::SharedFolder& cgroups);

  Status scrape(const std::string& dcgm_url);
  /// It never waits. Call it at least once a second. Returns what was read meanwhile.
  std::vector<gpu::Reading> tend(std::vector<std::string>& troubles);

  /// Each gives the use since it was last called.
  std::vector<GpuUse> take_of_command();
  std::vector<GpuUse> take_of_job();
  /// Nullopt if no card was ever read.
  std::optional<std::vector<RunGpu>> totals() const;

 private:
  gpu::Monitor monitor_;
  gpu::Ledger command_;
  gpu::Ledger job_;
  gpu::Owner job_key_ = gpu::kOutsider;
  struct Total {
    RunGpu gpu;
    double busy_seconds = 0;
    double known_seconds = 0;
  };
  std::map<std::string, Total> totals_;
  Deadline last_taken_ = Deadline::clock::now();
  bool has_read_ = false;
};

}  // namespace jobfit::service
