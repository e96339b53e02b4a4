#pragma once

#include <vector>

#include "kube/owners.h"

namespace jobfit::kube {

/// The reason of an attempt whose end nobody saw. It is the only one that is not Kubernetes' own.
constexpr std::string_view kVanished = "Vanished";

struct Attempt {
  Job job;
  std::string command;
  /// Kubernetes' words on why it ended or waits, without secrets.
  std::string message;
};

/// What one look at a pod shows: of each container, the latest attempt and the one before.
struct PodView {
  /// Of the ids of all its attempts: "train-x7k2p:ml:".
  std::string prefix;
  Time created;
  bool owner_guessed = false;
  std::vector<Attempt> attempts;
};

/// `deleted` says that this is the last look, after which nothing of the pod runs on record.
Result<PodView> view_of(const nlohmann::json& pod, const Lineage& lineage, bool deleted);

}  // namespace jobfit::kube
