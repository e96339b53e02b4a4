#pragma once

#include <unordered_map>

#include "kube/api.h"
#include "kube/container.h"

namespace jobfit::kube {

/// What a pod's controllers say of it.
struct Lineage {
  Owner top;
  /// When its Job runs out of time.
  std::optional<Time> expires;
  /// A controller could not be read, so this is only what the pod itself suggests.
  bool guessed = false;
};

/// Not one that is meant to run for ever, as those of Deployments, DaemonSets and StatefulSets are.
bool is_batch(const nlohmann::json& pod);

/// "/api/v1/pods", or that of one namespace.
std::string collection_path(std::string_view api_version, std::string_view name_space,
                            std::string_view plural);

/// Follows pods up to their top controllers, and remembers those, which may go before their pods.
class Owners {
 public:
  explicit Owners(const ApiOptions& options) : api_(options) {}

  /// Spares a request for each Job. An empty `name_space` is all.
  Status list_jobs(Api& lister, const std::string& name_space);
  /// It fails only if the server does, never because an owner is gone or hidden.
  Result<Lineage> of(const nlohmann::json& pod);

 private:
  Result<Lineage> read(const nlohmann::json& object, const std::string& kind, int depth);
  Result<Lineage> look_up(const nlohmann::json& child, const nlohmann::json& reference, bool afresh,
                          int depth);
  void remember(const std::string& uid, const Lineage& lineage);

  Api api_;
  /// By uid. When the first is full it replaces the second, so those not in use are forgotten.
  std::unordered_map<std::string, Lineage> recent_;
  std::unordered_map<std::string, Lineage> older_;
};

}  // namespace jobfit::kube
