#pragma once

#include "service/event_rules.h"
#include "service/job_advice.h"

// docs/reference/json.md lists the keys, which are a promise: add, never change.
namespace jobfit::service {

/// On one line, to be kept with a job's mark.
std::string need_json(const JobAdvice& advice);

/// On one line. `array_tasks` and `need` may be empty.
std::string event_json(int64_t cursor, const Event& event, std::string_view array_tasks,
                       const std::string& need);

constexpr std::string_view kFindingEvent = "finding";
/// The same for a finding on a running job, which is given as JSON.
std::string finding_event_json(int64_t cursor, Time at, const Job& job, const std::string& need,
                               const std::string& finding);

struct Snapshot {
  struct Entry {
    const slurm::WatchedJob* seen = nullptr;
    std::string need;
  };

  std::string cluster;
  Time taken;
  int64_t cursor = 0;
  std::vector<slurm::WatchedNode> nodes;
  /// Those that are pending, running or suspended, in any order.
  std::vector<Entry> jobs;
  std::optional<Site> site;
};

std::string to_json(const Snapshot& snapshot);

}  // namespace jobfit::service
