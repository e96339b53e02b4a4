#pragma once

#include <cmath>

#include "policy/demand.h"

namespace jobfit::policy {

/// A limit in bytes or seconds, and whose it is: "QoS short".
struct Bound {
  double value = INFINITY;
  std::string owner;
};

/// What a placement allows a job, given its CPUs, nodes and GPUs.
struct Room {
  /// Why no memory or time would make it fit; empty if some would.
  std::string obstacle;
  Bound most_time;
  /// Totals, as in the demand.
  Bound most_memory;
  Bound least_memory{0};
  /// How many of the user's jobs may run at once.
  std::optional<int64_t> most_jobs;

  /// Why the demand does not fit; empty if it does.
  [[nodiscard]] std::string misfit(const Demand& demand) const;
};

Room room_for(const Site& site, const Placement& placement, const Demand& demand);

/// The share of their nodes' CPUs that goes with the job's GPUs: more would leave other GPUs with
/// none. 0 if the partition shows no such nodes.
int64_t cpus_beside_gpus(const Partition& partition, const Demand& demand);

}  // namespace jobfit::policy
