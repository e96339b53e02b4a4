#pragma once

#include <vector>

#include "job/pod.h"

namespace jobfit {

/// All that advice needs to know of a Pod, a Job or a CronJob.
struct Workload {
  enum class Role : uint8_t { kMain, kInit, kSidecar };
  struct Member {
    std::string name;
    Role role = Role::kMain;
    Request request;
  };

  std::string kind;
  std::string name;
  /// In the order of the manifest, init containers and sidecars last.
  std::vector<Member> containers;
  /// How many pods run one after another: its completions over its parallelism. Unknown where
  /// there is only a pod's record to go by.
  std::optional<int64_t> rounds;
  int64_t backoff_limit = 0;
  std::string restart_policy;
  /// The activeDeadlineSeconds of the Job, and of each pod.
  std::optional<Seconds> job_deadline;
  std::optional<Seconds> pod_deadline;

  [[nodiscard]] bool has_job() const { return kind != "Pod"; }
};

}  // namespace jobfit
