#pragma once

#include "kube/patch.h"
#include "service/api_client.h"
#include "service/call.h"
#include "service/json.h"

// Advice for a Kubernetes manifest, on both sides of the API.
namespace jobfit::service {

/// The document for a request with `workloads`, or with a manifest for its `script`. Nullopt for
/// any other request.
Result<std::optional<std::string>> answer_for_pods(const Call& call);

struct ManifestAdvice {
  /// Its `containers` are those of each of the manifest's objects in turn.
  Json document;
  /// One for each object.
  std::vector<kube::Patch> patches;
};

/// Neither commands nor the environment are sent.
Result<ManifestAdvice> ask_advice(Api& api, const Settings& settings,
                                  const kube::Manifest& manifest);

}  // namespace jobfit::service
