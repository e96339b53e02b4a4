#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "kube/manifest.h"

// Settings as a change to a manifest. A setting is "requests.memory=128Mi", "limits.memory=192Mi",
// "requests.cpu=250m", "limits.cpu=1", "activeDeadlineSeconds=600" for the Job or the Pod, or
// "template.activeDeadlineSeconds=600" for each pod of a Job.
namespace jobfit::kube {

using Patch = nlohmann::ordered_json;

/// A strategic merge patch, from the settings for each of the object's containers. It is an empty
/// object if there are none. A setting of another form is an error.
Result<Patch> patch_of(const Object& object, std::span<const std::vector<std::string>> settings);

/// The same with the object's kind and name, by which kustomize finds it among others.
Patch addressed(const Object& object, const Patch& patch);

struct Edited {
  std::string text;
  /// A unified diff from the old text; empty if nothing changes.
  std::string diff;
};

/// Makes the patches, one for each of `manifest`'s objects, in the text that it was read from. All
/// else keeps its bytes. It fails, with the line and the reason, where that would not be safe.
Result<Edited> edit_manifest(std::string_view text, std::string_view path, const Manifest& manifest,
                             std::span<const Patch> patches);

}  // namespace jobfit::kube
