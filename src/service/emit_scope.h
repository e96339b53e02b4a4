#pragma once

#include "policy/crowd.h"
#include "service/call.h"
#include "service/json.h"

// What the routes of service/emit.h share.
namespace jobfit::service {

/// Whose history speaks, and where the engine will send its jobs.
struct EmitScope {
  /// It names one user, who is the caller unless another was asked for.
  JobFilter filter;
  /// The partition, QoS and account that were asked for.
  Request sent;
  /// Absent if its limits are not known.
  std::optional<Site> site;
};

Result<EmitScope> emit_scope(const Call& call);

/// Visits the user's jobs that are `wanted` or, if there are none, those that have no owner.
Status scan_own(store::Store& store, const EmitScope& scope,
                const std::function<bool(const JobSummary&)>& wanted,
                const std::function<void(const JobSummary&)>& visit);

/// A job's end, and its row in the store.
using EndAndRow = std::pair<Time, int64_t>;
EndAndRow ending_of(const JobSummary& job);
/// As many as the adviser looks at, the last to end first.
Result<std::vector<Job>> latest_jobs(store::Store& store, std::vector<EndAndRow> endings);

/// Lines of comment after `mark`, in plain ASCII without backslashes: Groovy reads "\u000a" as a
/// line end even there, and YAML has line ends beyond ASCII.
std::string comment(std::string_view mark, std::span<const std::string> lines);

constexpr std::string_view kNoLimits =
    "the site's limits are not known, so nothing is held to them: run jobfit sync, or pass --site";

}  // namespace jobfit::service
