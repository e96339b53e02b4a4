#include "kube/manifest.h"

#include <algorithm>
#include <set>

#include "kube/container.h"
#include "kube/members.h"
#include "kube/quantity.h"
#include "kube/yaml.h"

namespace jobfit::kube {
namespace {

using Kind = Node::Kind;
using Path = std::vector<std::string>;
using Role = Workload::Role;

constexpr int64_t kDefaultBackoffLimit = 6;

/// The way to the spec of an object's Job, or nullopt for a kind that is not read. Other groups
/// have a Job too, as Volcano's does.
std::optional<Path> job_path_of(const std::string& kind, const std::string& version) {
  const bool batch = version.empty() || version.starts_with("batch/");
  if (kind == "Pod" && (version.empty() || version == "v1")) {
    return Path();
  }
  if (kind == "Job" && batch) {
    return Path{"spec"};
  }
  return kind == "CronJob" && batch ? std::optional(Path{"spec", "jobTemplate", "spec"})
                                    : std::nullopt;
}

Result<const Node*> map_at(const Node& object, const Path& path) {
  const Node* node = &object;
  for (const std::string& key : path) {
    const Node& next = (*node)[key];
    if (next.kind != Kind::kMap) {
      return fail_at(next.line > 0 ? next.line : node->line, "{} is missing, or is not a map",
                     join(path, "."));
    }
    node = &next;
  }
  return node;
}

Result<std::optional<int64_t>> count_at(const Node& map, std::string_view key, int64_t least) {
  const Node& node = map[key];
  const auto count = node.plain ? parse_integer(node.text) : std::nullopt;
  if (node.kind != Kind::kNull && (count < least || count > kMaxSeconds)) {
    return fail_at(node.line, "{} must be a whole number of {} or more, without quotes", key,
                   least);
  }
  return count;
}

Result<std::optional<Seconds>> deadline_of(const Node& spec) {
  TRY_ASSIGN(const auto count, count_at(spec, "activeDeadlineSeconds", 1));
  return count ? std::optional(Seconds(*count)) : std::nullopt;
}

Status read_job(const Node& spec, Workload& workload) {
  TRY_ASSIGN(const auto completions, count_at(spec, "completions", 0));
  TRY_ASSIGN(const auto parallelism, count_at(spec, "parallelism", 0));
  TRY_ASSIGN(const auto retries, count_at(spec, "backoffLimit", 0));
  TRY_ASSIGN(const auto per_index, count_at(spec, "backoffLimitPerIndex", 0));
  TRY_ASSIGN(workload.job_deadline, deadline_of(spec));
  const int64_t at_once = std::max<int64_t>(parallelism.value_or(1), 1);
  workload.rounds =
      std::clamp<int64_t>((completions.value_or(1) + at_once - 1) / at_once, 1, kMaxCount);
  workload.backoff_limit = std::min(retries.value_or(per_index > 0 ? kMaxCount
                                                     : per_index   ? 0
                                                                   : kDefaultBackoffLimit),
                                    kMaxCount);
  return {};
}

/// request_of() checks as much, but cannot name the line.
Status check_resources(const Node& resources) {
  for (const Node* part : {&resources, &resources["requests"], &resources["limits"]}) {
    if (part->kind != Kind::kMap && part->kind != Kind::kNull) {
      return fail_at(part->line, "{} must be a map", part->key);
    }
  }
  for (const char* part : {"requests", "limits"}) {
    for (const Node& item : resources[part].items) {
      const auto size = parse_bytes(item.text);
      if (item.kind != Kind::kNull && !size.ok()) {
        return fail_at(item.line, "{}.{}: {}", part, printable(item.key), size.error().message);
      }
    }
  }
  return {};
}

Status read_containers(const Node& spec, const Owner& owner, std::string_view name_space,
                       Workload& workload) {
  const Json pod = json_of(spec);
  std::set<std::string> names;
  for (const std::string list : {"containers", "initContainers"}) {
    const Node& listed = spec[list];
    const bool main = list == "containers";
    if (main ? listed.kind != Kind::kList || listed.items.empty()
             : listed.kind != Kind::kList && listed.kind != Kind::kNull) {
      return fail_at(listed.line > 0 ? listed.line : spec.line, "{} must be a list of containers",
                     list);
    }
    for (size_t place = 0; const Node& node : listed.items) {
      const std::string name = clean_text(node["name"].text);
      if (name.empty() || !names.insert(name).second) {
        return fail_at(node.line, "a container needs a name of its own");
      }
      TRY(check_resources(node["resources"]));
      const std::string line = fmt::format("line {}", node.line);
      TRY_ASSIGN(Request request,
                 request_of(pod, list_at(pod, list)[place++], name_space, owner).within(line));
      const Container& sizes = request.container;
      if ((sizes.memory_limit && request.memory > sizes.memory_limit) ||
          (sizes.cpu_limit && sizes.cpu_request > sizes.cpu_limit)) {
        return fail_at(node["resources"].line, "{} requests more than its limit", quote(name));
      }
      const Role role = main                                     ? Role::kMain
                        : node["restartPolicy"].text == "Always" ? Role::kSidecar
                                                                 : Role::kInit;
      workload.containers.push_back({name, role, std::move(request)});
    }
  }
  return {};
}

/// An object that was fetched from the cluster names its controller.
Owner owner_of(const Node& metadata, const Workload& workload) {
  for (const Node& owner : metadata["ownerReferences"].items) {
    if (owner["controller"].text == "true") {
      return {clean_text(owner["kind"].text), clean_text(owner["name"].text),
              workload.job_deadline};
    }
  }
  const std::string stem = clean_text(metadata["generateName"].text);
  return {workload.kind, stem.empty() ? workload.name : stem, workload.job_deadline};
}

Status read_object(const Node& node, const std::optional<std::string>& name_space, Object& object) {
  const Node& metadata = node["metadata"];
  Workload& workload = object.workload;
  object.name = clean_text(metadata["name"].text);
  object.name_space = clean_text(metadata["namespace"].text);
  workload.name = object.name.empty() ? clean_text(metadata["generateName"].text) : object.name;
  if (workload.name.empty()) {
    return fail_at(node.line, "the {} has no metadata.name", workload.kind);
  }
  if (name_space && !object.name_space.empty() && object.name_space != name_space) {
    return fail_at(metadata["namespace"].line, "the namespace is {}, and --namespace says {}",
                   quote(object.name_space), quote(*name_space));
  }
  workload.rounds = 1;
  object.pod_path = object.job_path;
  if (workload.has_job()) {
    TRY_ASSIGN(const Node* job, map_at(node, object.job_path));
    TRY(read_job(*job, workload));
    object.pod_path.emplace_back("template");
  }
  object.pod_path.emplace_back("spec");
  TRY_ASSIGN(const Node* spec, map_at(node, object.pod_path));
  TRY_ASSIGN(workload.pod_deadline, deadline_of(*spec));
  const std::string policy = clean_text((*spec)["restartPolicy"].text);
  workload.restart_policy = policy.empty() && !workload.has_job() ? "Always" : policy;
  if (const Node& shared = (*spec)["resources"]; !shared.items.empty()) {
    object.warnings.push_back(fmt::format(
        "line {}: the pod's own resources are not advised on, and must still hold its containers'",
        shared.line));
  }
  return read_containers(
      *spec, owner_of(metadata, workload),
      object.name_space.empty() ? name_space.value_or("default") : object.name_space, workload);
}

/// The API server's own lists, such as JobList, leave the `kind` of their items out.
Status read_any(const Node& node, const std::string& implied, std::vector<size_t> place,
                const std::optional<std::string>& name_space, Manifest& manifest) {
  const std::string kind = node["kind"].text.empty() ? implied : node["kind"].text;
  if (node.kind == Kind::kNull) {
    return {};
  }
  if (kind.empty()) {
    return fail_at(node.line, "this is not an object of Kubernetes: it has no kind");
  }
  if (kind.ends_with("List") && node["items"].kind == Kind::kList) {
    place.push_back(0);
    for (const Node& item : node["items"].items) {
      TRY(read_any(item, kind.substr(0, kind.size() - 4), place, name_space, manifest));
      ++place.back();
    }
    return {};
  }
  const auto job_path = job_path_of(kind, node["apiVersion"].text);
  if (!job_path) {
    ++manifest.others;
    return {};
  }
  manifest.objects.push_back({.workload = {.kind = kind},
                              .line = node.line,
                              .place = std::move(place),
                              .job_path = *job_path});
  return read_object(node, name_space, manifest.objects.back());
}

}  // namespace

bool is_manifest(std::string_view text) {
  if (text.starts_with("#!")) {
    return false;
  }
  // What is left of UTF-16, which PowerShell writes, is as good as UTF-8 for this.
  std::string bare;
  std::ranges::copy_if(text, std::back_inserter(bare), [](char c) {
    return c != '\0' && static_cast<unsigned char>(c) < 0x80 && c != '"' && c != '\'' && c != ' ' &&
           c != '\t';
  });
  std::ranges::replace(bare, '\r', '\n');
  bool in_brackets = false;
  for (const std::string_view line : split(bare, '\n')) {
    if (line.starts_with("#SBATCH")) {
      return false;
    }
    in_brackets = in_brackets || line.starts_with('{') || line.starts_with("---{");
    for (const char* key : {"kind:", "apiVersion:"}) {
      if (in_brackets ? line.find(key) != std::string_view::npos : line.starts_with(key)) {
        return true;
      }
    }
  }
  return false;
}

Result<Manifest> read_manifest(std::string_view text,
                               const std::optional<std::string>& name_space) {
  TRY_ASSIGN(const std::vector<Node> documents, parse_yaml(text));
  Manifest manifest;
  for (size_t place = 0; const Node& document : documents) {
    TRY(read_any(document, "", {place++}, name_space, manifest));
  }
  if (manifest.objects.empty()) {
    return fail("there is no Pod, Job or CronJob among its {}",
                count_of(manifest.others, "object"));
  }
  return manifest;
}

}  // namespace jobfit::kube
