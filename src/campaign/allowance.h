#pragma once

#include "campaign/spec.h"
#include "policy/crowd.h"

namespace jobfit::campaign {

/// What a site allows a class's jobs of one size. With no site, nothing is limited.
struct Allowance {
  /// Why no job of that size can run; empty if it can.
  std::string misfit;
  /// For each node.
  double least_memory = 0;
  double most_memory = INFINITY;
  double most_time = INFINITY;
  policy::Crowd crowd;
  /// Of the commonest kind of node that holds one: how many share it, and what keeps out another.
  std::optional<int64_t> jobs_per_node;
  std::string packed_by;
  /// How many the partition's nodes hold together.
  policy::Bound capacity;
};

/// `site` may be null.
Allowance allowance_for(const Site* site, const Class& kind, const Size& size);

}  // namespace jobfit::campaign
