#pragma once

#include "host/folder.h"

// Finding Slurm's jobs among the cgroups:
//   version 1   CONTROLLER/slurm[_NODE]/uid_U/job_J/step_S/task_T
//   version 2   system.slice/[NODE_]slurmstepd.scope/{job_J or SLUID}/step_S/{slurm,user/task_T}
// All paths are relative to where the cgroups are mounted.
namespace jobfit::host {

/// A path within one hierarchy.
struct CgroupPath {
  /// In version 1 a controller, as "memory". In version 2 ".".
  std::string hierarchy;
  std::string path;

  [[nodiscard]] bool unified() const { return hierarchy == "."; }
  /// Where one controller's files for this cgroup are.
  [[nodiscard]] std::string under(std::string_view controller) const;
  [[nodiscard]] std::string full() const { return under(hierarchy); }
};

struct JobCgroup {
  CgroupPath place;
  /// A job that is requeued has the same path again, and another inode.
  uint64_t inode = 0;
  /// These three are as far as the path tells: the node may be empty, and the id a SLUID.
  std::string node;
  std::string job_id;
  std::optional<int64_t> uid;
};

/// The job that a cgroup is, or is within. Its inode is not filled in.
std::optional<JobCgroup> job_of(const CgroupPath& cgroup);

struct JobRoots {
  /// The cgroups under which a scheduler puts jobs. In version 1, those of one controller.
  std::vector<CgroupPath> roots;
  /// Folders in which another is likely to appear.
  std::vector<std::string> nurseries;
};
/// These walk the top of the tree, so they are not for every sample.
JobRoots find_slurm_roots(const Folder& cgroups);
JobRoots find_pod_roots(const Folder& cgroups);

struct FoundJobs {
  std::vector<JobCgroup> jobs;
  /// Folders in which another would appear.
  std::vector<std::string> nurseries;
};
FoundJobs find_jobs(const Folder& cgroups, const std::vector<CgroupPath>& roots);

/// The job that /proc/PID/cgroup, given as text, puts a process in.
std::optional<JobCgroup> find_job_of_process(const Folder& cgroups, std::string_view membership);

/// "." and all the cgroups below, parents first.
Result<std::vector<std::string>> cgroups_within(const Folder& job);
/// "batch" for "step_batch/task_0". Empty for what is in no step.
std::string_view step_of(std::string_view cgroup);

}  // namespace jobfit::host
