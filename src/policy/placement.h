#pragma once

#include <vector>

#include "base/result.h"
#include "job/job.h"
#include "job/site.h"

namespace jobfit::policy {

/// Where a job would run, and under whose limits. It points into a Site.
struct Placement {
  const Partition* partition = nullptr;
  /// Null at a site that has none.
  const Qos* qos = nullptr;
  const Association* association = nullptr;

  [[nodiscard]] std::string_view qos_name() const;
  /// "partition cpu with QoS long".
  [[nodiscard]] std::string name() const;
  bool operator==(const Placement&) const = default;
};

/// Where Slurm would put the request: a placement for each partition that it names, or for the
/// default one. `site` holds the associations of the request's user only.
Result<std::vector<Placement>> placements_asked(const Site& site, const Request& request);

/// Each partition with each QoS that the user has there, under the request's account.
std::vector<Placement> all_placements(const Site& site, const Request& request);

/// Why the user may submit nothing there; empty if they may.
std::string why_barred(const Site& site, const Placement& placement);

}  // namespace jobfit::policy
