#include "kube/patch.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "kube/quantity.h"

namespace jobfit::kube {
namespace {

Patch& below(Patch& patch, const std::vector<std::string>& path) {
  Patch* place = &patch;
  for (const std::string& key : path) {
    place = &(*place)[key];
  }
  return *place;
}

Status add_setting(const Object& object, const std::string& setting, Patch& patch,
                   Patch& container) {
  std::string_view value = setting;
  std::string_view key = take_until(value, '=');
  const auto seconds = parse_integer(value);
  if (seconds > 0 && (key == "activeDeadlineSeconds" || key == "template.activeDeadlineSeconds")) {
    const bool of_job = object.workload.has_job() && !key.starts_with("template");
    below(patch, of_job ? object.job_path : object.pod_path)["activeDeadlineSeconds"] = *seconds;
    return {};
  }
  const std::string part(take_until(key, '.'));
  if ((part != "requests" && part != "limits") || (key != "memory" && key != "cpu") ||
      !parse_bytes(value).ok()) {
    return fail("the advice has the setting {}, which this version does not take", quote(setting));
  }
  container["resources"][part][std::string(key)] = value;
  return {};
}

}  // namespace

Result<Patch> patch_of(const Object& object, std::span<const std::vector<std::string>> settings) {
  Patch patch = Patch::object();
  // Containers that do not change are named too, since a patch's order becomes theirs.
  Patch lists = Patch::object();
  for (size_t place = 0; const Workload::Member& member : object.workload.containers) {
    Patch container = {{"name", member.name}};
    for (const std::string& setting : settings[place++]) {
      TRY(add_setting(object, setting, patch, container));
    }
    lists[member.role == Workload::Role::kMain ? "containers" : "initContainers"].push_back(
        container);
  }
  for (const auto& [key, list] : lists.items()) {
    if (std::ranges::any_of(list, [](const Patch& each) { return each.contains("resources"); })) {
      below(patch, object.pod_path)[key] = list;
    }
  }
  return patch;
}

Patch addressed(const Object& object, const Patch& patch) {
  const Workload& workload = object.workload;
  Patch whole = {{"apiVersion", workload.has_job() ? "batch/v1" : "v1"}, {"kind", workload.kind}};
  whole["metadata"][object.name.empty() ? "generateName" : "name"] = workload.name;
  if (!object.name_space.empty()) {
    whole["metadata"]["namespace"] = object.name_space;
  }
  whole.update(patch);
  return whole;
}

}  // namespace jobfit::kube
