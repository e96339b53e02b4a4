#pragma once

#include <functional>

#include "host/cgroups.h"
#include "host/collector.h"

// Every collector that there is.
namespace jobfit::host {

using SharedFolder = std::shared_ptr<const Folder>;

/// One job's cgroup for one controller. It is opened when it is first there, since in version 1
/// Slurm makes a job's cgroups one by one.
class JobFolder {
 public:
  JobFolder(SharedFolder cgroups, const JobCgroup& job, std::string_view controller);

  [[nodiscard]] bool unified() const { return unified_; }
  Result<const Folder*> get();
  /// Reads a file that is then kept open.
  Result<std::string> read_often(const std::string& name);
  Result<int64_t> count_often(const std::string& name);
  /// The names of the steps' cgroups, as "step_batch".
  Result<std::vector<std::string>> steps();

 private:
  SharedFolder cgroups_;
  std::string path_;
  bool unified_;
  std::optional<uint64_t> inode_;
  std::optional<Folder> folder_;
  std::map<std::string, KernelFile> open_files_;
};

// From a job's cgroup.
std::shared_ptr<Collector> memory_collector(const SharedFolder& cgroups, const JobCgroup& job);
std::shared_ptr<Collector> oom_collector(const SharedFolder& cgroups, const JobCgroup& job);
std::shared_ptr<Collector> cpu_collector(const SharedFolder& cgroups, const JobCgroup& job);
/// Version 1 has neither of these two.
std::shared_ptr<Collector> io_collector(const SharedFolder& cgroups, const JobCgroup& job);
std::shared_ptr<Collector> pressure_collector(const SharedFolder& cgroups, const JobCgroup& job);

/// The whole node's stalls, since boot.
std::shared_ptr<Collector> node_collector(const SharedFolder& proc);

/// Which processes are meant. Each collector needs one of its own.
struct Members {
  std::function<Result<std::vector<int>>()> list;
  /// One that is not measured, though the children that it reaps are.
  std::optional<int> reaper;
};
Members members_of_job(const SharedFolder& cgroups, const JobCgroup& job);
Members descendants_of(const SharedFolder& proc, int reaper);

// From /proc.
/// CPU, I/O, run-queue wait, threads and programs.
std::shared_ptr<Collector> process_collector(const SharedFolder& proc, Members members);
/// Memory need where there is no cgroup to ask.
std::shared_ptr<Collector> process_memory_collector(const SharedFolder& proc, Members members);
/// A job's number, owner and age, where its path does not tell them.
std::shared_ptr<Collector> identity_collector(const SharedFolder& proc, Members members,
                                              const JobCgroup& job);

}  // namespace jobfit::host
