#pragma once

#include "job/queue.h"
#include "slurm/client.h"

// The controller's present state, as the event feed needs it.
namespace jobfit::slurm {

/// `job.start` and `job.end` are set only once they have happened.
struct WatchedJob {
  Job job;
  /// Of the entry for an array's unstarted elements, whose id is the array's: "5-900%50".
  std::string array_tasks;
  /// Its processes are being cleared away, and squeue does not say how it ended.
  bool completing = false;
  int64_t restarts = 0;
  /// When it was told to make way. A requeue clears it.
  std::optional<Time> preempted;
  std::optional<Time> expected_start;
  int64_t priority = 0;
  std::string reason;
  std::string required_nodes;
  std::string excluded_nodes;
  std::string reservation;
  std::string dependency;
  std::string licenses;
};

/// All that the controller has, which includes jobs that ended less than MinJobAge ago.
Result<std::vector<WatchedJob>> read_watched_jobs(const Client& client);

struct WatchedNode {
  /// Its `partition` is the first of `partitions`.
  NodeLoad load;
  Names partitions;
  Names features;
  std::optional<int64_t> cpus;
  std::optional<Bytes> memory;
};

/// Each node once, by name.
Result<std::vector<WatchedNode>> read_watched_nodes(const Client& client);

}  // namespace jobfit::slurm
