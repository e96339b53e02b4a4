#pragma once

#include <fmt/core.h>

#include "job/job.h"

// In Kubernetes, each attempt of a container is a job. Its account is its namespace, its user
// NAMESPACE:SERVICE_ACCOUNT, its submit time the pod's creation, and its raw id the runtime's id of
// the container, which is also in the name of its cgroup.
namespace jobfit {

constexpr std::string_view kKubernetes = "kubernetes";

inline bool is_pod(const Request& request) {
  return request.scheduler == kKubernetes;
}

/// "train-x7k2p:ml:main", and after two restarts "train-x7k2p:ml:main:2". None of Kubernetes' names
/// has a colon. The pod comes first, so that the store's index finds it by its name alone.
inline std::string pod_job_id(std::string_view pod, std::string_view name_space,
                              std::string_view container, int64_t restarts) {
  return fmt::format("{}:{}:{}{}", pod, name_space, container,
                     restarts > 0 ? fmt::format(":{}", restarts) : "");
}

}  // namespace jobfit
