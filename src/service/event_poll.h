#pragma once

#include "service/settings.h"
#include "slurm/watch.h"
#include "store/store.h"

namespace jobfit::service {

/// What Slurm said at one moment.
struct Look {
  std::string cluster;
  /// From before the queue was read.
  Time taken;
  /// The store's number of jobs, from before the queue was read.
  int64_t stored_jobs = 0;
  std::vector<slurm::WatchedJob> jobs;
  std::vector<slurm::WatchedNode> nodes;
  /// Asks accounting for all attempts of a few jobs, since a time. It gives what it can.
  std::function<std::vector<Job>(const std::vector<std::string>& ids, Time since)> attempts;
};

/// Stores the events that a look shows, and its snapshot, all or nothing. `polls` is the feed's
/// count from before the look: if another look has been recorded since, this one is dropped.
Status record_look(store::Store& store, const Settings& settings, const Look& look, int64_t polls);

}  // namespace jobfit::service
