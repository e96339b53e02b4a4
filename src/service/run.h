#pragma once

#include <functional>
#include <memory>

#include "base/supervise.h"
#include "job/traits.h"
#include "service/run_gpus.h"
#include "service/run_watch.h"
#include "service/settings.h"

// Measuring a command, or the Slurm job that it is in.
namespace jobfit::service {

/// Waits no longer than it is told, and returns true if what is measured has ended.
using Ended = std::function<bool(Millis wait)>;

/// It may block on a file system, so it is called only where there are GPUs.
using FindSettings = std::function<Result<Settings>()>;

/// Spools the series of this process's Slurm job until the end. It opens no store. Call it before
/// any thread.
Status watch_own_job(const Ended& ended, const FindSettings& settings);

struct RunReport {
  /// Of the command alone. In Slurm its id is the job's.
  Job job;
  Millis elapsed{0};
  std::optional<Bytes> read;
  std::optional<Bytes> written;
  /// Those on which it had a process. Nullopt if no GPU could be read.
  std::optional<std::vector<RunGpu>> gpus;
  bool in_slurm = false;
  /// In Slurm, the most that the job's cgroup on this node showed meanwhile.
  Sample of_job;
  /// The store that has the run, fit to print; and the file that has it until one does.
  std::string store;
  std::string spool;
  /// A server is configured, and does not get the run.
  bool passes_server = false;
  std::vector<std::string> warnings;
};

std::string to_json(const RunReport& report);

/// Call before the command can change its inputs, and before any thread. In Slurm there are none:
/// the job has those of its submission.
Traits traits_of_command(std::span<const std::string> words);

/// Follows this process's descendants. Nothing here fails: the report tells what went wrong.
class Run {
 public:
  /// Before the command starts, and before any thread. It touches no file but the kernel's and
  /// NVML. An empty `name` is found.
  Run(std::vector<std::string> words, std::string_view name, const Traits& traits);

  /// Called while it follows, a few times a second, with what was read of GPUs meanwhile.
  std::function<void(const Stream&, const std::vector<gpu::Reading>&)> on_turn;

  void follow(const Ended& ended, const FindSettings& settings);
  void conclude(const Ending& ending);
  /// Outside Slurm, moves the run into the store that the settings name.
  void record(const Result<Settings>& settings);

  [[nodiscard]] const RunReport& report() const { return report_; }
  /// The job, as a node names it. It has no id away from the job's nodes.
  [[nodiscard]] Stream stream() const;

 private:
  void watch_in_slurm();
  void watch_alone();

  std::vector<std::string> words_;
  /// First, since its start reaps a child, which is not to be counted.
  std::unique_ptr<RunGpus> gpus_ = RunGpus::start();
  Result<host::Sampler> descendants_;
  std::optional<Watch> command_;
  std::optional<Watch> job_;
  LocalRun local_;
  RunReport report_;
};

}  // namespace jobfit::service
