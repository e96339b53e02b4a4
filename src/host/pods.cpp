#include "host/pods.h"

#include "base/text.h"
#include "host/parse.h"
#include "host/process.h"
#include "job/container_id.h"

namespace jobfit::host {
namespace {

/// CRI-O's monitor, "crio-conmon-ID", is not among them.
constexpr std::array<std::string_view, 4> kRuntimes = {"", "cri-containerd-", "crio-", "docker-"};

std::string_view container_named(std::string_view name) {
  if (constexpr std::string_view kScope = ".scope"; name.ends_with(kScope)) {
    name.remove_suffix(kScope.size());
  }
  for (const std::string_view runtime : kRuntimes) {
    if (name.starts_with(runtime) && is_container_id(name.substr(runtime.size()))) {
      return name.substr(runtime.size());
    }
  }
  return {};
}

/// The last word of a slice's name is its own: the others are its parents'.
std::string_view own_name(std::string_view name) {
  constexpr std::string_view kSlice = ".slice";
  if (!name.ends_with(kSlice)) {
    return name;
  }
  name.remove_suffix(kSlice.size());
  return name.substr(name.rfind('-') + 1);
}

enum class Level : uint8_t { kRoot, kQos, kPod };

void look_in(const Folder& cgroups, const CgroupPath& parent, Level level, FoundJobs& found) {
  found.nurseries.push_back(parent.full());
  const auto entries = cgroups.folders(parent.full());
  if (!entries.ok()) {
    return;
  }
  for (const Folder::Entry& entry : *entries) {
    const CgroupPath child{parent.hierarchy, parent.path + '/' + entry.name};
    const std::string_view name = own_name(entry.name);
    if (level == Level::kPod) {
      if (const std::string_view id = container_named(entry.name); !id.empty()) {
        found.jobs.push_back({.place = child, .inode = entry.inode, .job_id = std::string(id)});
      }
    } else if (name.starts_with("pod")) {
      look_in(cgroups, child, Level::kPod, found);
    } else if (level == Level::kRoot && (name == "burstable" || name == "besteffort")) {
      look_in(cgroups, child, Level::kQos, found);
    }
  }
}

}  // namespace

bool is_pod_root(std::string_view name) {
  return own_name(name) == "kubepods";
}

FoundJobs find_containers(const Folder& cgroups, const std::vector<CgroupPath>& roots) {
  FoundJobs found;
  for (const CgroupPath& root : roots) {
    look_in(cgroups, root, Level::kRoot, found);
  }
  return found;
}

std::string_view container_of_process(std::string_view membership) {
  for (const std::string_view line : split(membership, '\n')) {
    std::string_view found;
    std::string_view parent;
    for (const std::string_view name : split(line, '/')) {
      // A container may make cgroups of any name below its own, so the first in a pod counts.
      if (found.empty() && (parent == ".." || own_name(parent).starts_with("pod"))) {
        found = container_named(name);
      }
      parent = name;
    }
    if (!found.empty()) {
      return found;
    }
  }
  return {};
}

Tenant tenant_of(const Folder& proc, const Folder& cgroups, const CgroupPath& place) {
  // CRI-O with crun puts the processes one level down.
  std::vector<int> pids;
  for (const char* file : {"/cgroup.procs", "/container/cgroup.procs"}) {
    if (const auto text = cgroups.read_list(place.full() + file); text.ok() && pids.empty()) {
      pids = parse_pids(*text);
    }
  }
  if (pids.empty()) {
    return Tenant::kUnknown;
  }
  const auto stat = read_stat(proc, pids.front());
  // Until it has set the container up, runc is in it under names such as "runc:[2:INIT]".
  if (!stat.ok() || stat->name.starts_with("runc")) {
    return Tenant::kUnknown;
  }
  if (pids.size() > 1) {
    return Tenant::kContainer;
  }
  if (stat->name == "pause") {
    return Tenant::kSandbox;
  }
  // The sandbox's image can be any. kubelet mounts /etc/hosts in every container but that.
  const auto mounts = proc.read_list(file_of(pids.front(), "mountinfo"));
  if (!mounts.ok() || mounts->empty()) {
    return Tenant::kUnknown;
  }
  return mounts->find(" /etc/hosts ") == std::string::npos ? Tenant::kSandbox : Tenant::kContainer;
}

}  // namespace jobfit::host
