#pragma once

#include <nlohmann/json_fwd.hpp>

#include "job/pod.h"

// One container of a pod's spec, as a request. A pod that has run and a manifest that is yet to
// must come to the same kind, so both go through here.
namespace jobfit::kube {

/// The controller at the top of a pod's owners, or the pod itself.
struct Owner {
  /// "CronJob", "Job", "PyTorchJob", "Pod".
  std::string kind;
  /// Its generateName, where it has one: the rest is random.
  std::string name;
  /// A Job's activeDeadlineSeconds.
  std::optional<Seconds> deadline;
};

/// `container` is one of the containers or init containers of `pod_spec`. A request that is not
/// given is the limit, as in Kubernetes. It fails on a bad quantity, and names the resource.
Result<Request> request_of(const nlohmann::json& pod_spec, const nlohmann::json& container,
                           std::string_view name_space, const Owner& owner);

/// Its command and arguments as a shell's line, without what looks like secrets.
std::string command_of(const nlohmann::json& container);

}  // namespace jobfit::kube
