#pragma once

#include "host/cgroups.h"

// Finding the containers of Kubernetes' pods among the cgroups, of either version:
//   cgroupfs   kubepods/[QOS/]podUID/{ID, crio-ID}
//   systemd    kubepods.slice/[kubepods-QOS.slice/]kubepods-[QOS-]podUID.slice/RUNTIME-ID.scope
namespace jobfit::host {

/// kubelet's --cgroup-root puts a prefix on the name under systemd: "kubelet-kubepods.slice".
bool is_pod_root(std::string_view name);

/// Each is a job whose id is the container's. Sandboxes are among them.
FoundJobs find_containers(const Folder& cgroups, const std::vector<CgroupPath>& roots);

/// The container that /proc/PID/cgroup names, or else nothing. It needs only the end of a
/// path, which is all that is right when the reader has a cgroup namespace of its own.
std::string_view container_of_process(std::string_view membership);

/// A pod's sandbox only holds its namespaces, and has a cgroup that is named like a container's.
enum class Tenant : uint8_t { kUnknown, kSandbox, kContainer };
Tenant tenant_of(const Folder& proc, const Folder& cgroups, const CgroupPath& place);

}  // namespace jobfit::host
