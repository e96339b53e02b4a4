// Any text is a manifest or is refused, and one that is edited still has its objects.

#include <nlohmann/json.hpp>

#include "kube/patch.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::kube;
  const std::string text(reinterpret_cast<const char*>(data), size);
  std::ignore = is_manifest(text);
  const auto manifest = read_manifest(text, std::nullopt);
  if (!manifest.ok()) {
    return 0;
  }
  std::vector<Patch> patches;
  for (const Object& object : manifest->objects) {
    const std::vector<std::vector<std::string>> settings(
        object.workload.containers.size(),
        {"requests.memory=1Mi", "limits.memory=2Mi", "activeDeadlineSeconds=60"});
    patches.push_back(*patch_of(object, settings));
  }
  if (const auto edited = edit_manifest(text, "job.yaml", *manifest, patches); edited.ok()) {
    const auto again = read_manifest(edited->text, std::nullopt);
    require(again.ok() && again->objects.size() == manifest->objects.size());
  }
  return 0;
}
