#pragma once

#include <vector>

#include "job/job.h"
#include "job/series.h"
#include "store/database.h"

// How each node stands now: what Slurm last said of it, what its agent last sent, and what the
// findings say of its GPUs. All of it is soon written anew, so a migration may empty these tables.
namespace jobfit::store {

struct SlurmNode {
  std::string name;
  std::string state;
  std::string reason;
  bool usable = true;
  std::vector<std::string> partitions;
  std::optional<int64_t> cpus;
  std::optional<Bytes> memory;
  std::optional<int64_t> allocated_cpus;
  std::optional<Bytes> allocated_memory;
};

struct SlurmNodes {
  std::string cluster;
  Time taken;
  std::vector<SlurmNode> nodes;
};

/// Within a write transaction, as are all that write here.
Status save_slurm_nodes(Database& database, const SlurmNodes& nodes);
Result<std::optional<SlurmNodes>> read_slurm_nodes(Database& database);

struct GpuPulse {
  std::string uuid;
  /// Only of a MIG instance, which is no card.
  std::string model;
  /// In the units of GpuMetric.
  std::optional<int64_t> busy;
  std::optional<int64_t> memory;
  std::optional<int64_t> memory_size;
  std::optional<int64_t> temperature;
  std::optional<int64_t> power;
};

/// The latest of a stream that has not ended.
struct JobPulse {
  static constexpr std::array kCounters = {Metric::kCpu, Metric::kNodeCpuPressure,
                                           Metric::kNodeMemoryPressure, Metric::kNodeIoPressure};

  int64_t stream = 0;
  std::string job_id;
  Instant began;
  Instant at;
  /// By kCounters: where each stood, and its milliseconds in a second over the last push.
  std::array<std::optional<int64_t>, kCounters.size()> counters;
  std::array<std::optional<int64_t>, kCounters.size()> rates;
  std::optional<Bytes> memory;
  std::vector<GpuPulse> gpus;
};

struct NodePulse {
  std::string cluster;
  std::string node;
  /// When its agent last pushed, by the server's clock.
  Time seen;
  /// How often it is to be heard from. Unknown of an agent that sends no heartbeat.
  std::optional<Seconds> interval;
  std::vector<JobPulse> jobs;
};

Status save_pulse(Database& database, const NodePulse& pulse);
/// An empty `node` is all.
Result<std::vector<NodePulse>> read_pulses(Database& database, std::string_view node);

/// A GPU of a running job, and "underused" or "wrong_size".
struct StoredMark {
  /// The job's row.
  int64_t job = 0;
  std::string uuid;
  std::string mark;

  auto operator<=>(const StoredMark&) const = default;
};

/// Those of one job, or else of all, in no order.
Result<std::vector<StoredMark>> read_gpu_marks(Database& database, std::optional<int64_t> job);
Status replace_gpu_marks(Database& database, int64_t job, std::span<const StoredMark> marks);

/// Forgets the agents that were last heard from before then, and the marks of ended jobs.
Status drop_old_pulses(Database& database, Time before);

/// The little of a job that a view of nodes needs.
struct RunningJob {
  int64_t row = 0;
  std::string cluster;
  std::string id;
  /// As nodes know it.
  std::string number;
  std::string user;
  std::string account;
  std::string name;
  std::string node_list;
  std::optional<Time> start;
  std::optional<int64_t> nodes;
  std::optional<int64_t> cpus;
  std::optional<Bytes> memory;
  std::optional<int64_t> gpus;
  std::optional<int64_t> cpu_millis;
};

/// In row order.
Result<std::vector<RunningJob>> running_jobs(Database& database);

}  // namespace jobfit::store
