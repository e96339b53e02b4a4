#pragma once

#include "policy/placement.h"

namespace jobfit::policy {

/// A job as the site's limits see it. CPUs, GPUs and memory are totals.
struct Demand {
  int64_t cpus = 1;
  /// The fewest nodes, and the most over which Slurm may spread the memory.
  int64_t nodes = 1;
  int64_t most_nodes = 1;
  /// Slurm may give it more nodes to find its CPUs and GPUs.
  bool may_spread = false;
  int64_t gpus = 0;
  std::string gpu_model;
  /// As written for --constraint.
  std::string features;
  std::optional<Bytes> memory;
  std::optional<Seconds> time;
  bool exclusive = false;
  /// The elements of an array, or 1.
  int64_t jobs = 1;
};

/// Whether a node has the features. Nullopt for an expression with counts or brackets.
std::optional<bool> has_features(const NodeShape& node, std::string_view expression);

/// What Slurm would allocate in the partition, and so counts against limits, "billing" included.
/// It rounds CPUs up to whole cores or nodes, and adds some where memory exceeds MaxMemPerCPU.
Amounts allocation_of(const Site& site, const Partition& partition, const Demand& demand);

}  // namespace jobfit::policy
