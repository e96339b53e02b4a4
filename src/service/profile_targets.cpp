#include <unistd.h>

#include <algorithm>

#include "base/claim.h"
#include "base/text.h"
#include "host/process.h"
#include "host/sampler.h"
#include "service/profiler.h"

namespace jobfit::service {
namespace {

constexpr Seconds kSearchInterval(2);

Result<ProfileTarget> empty_target() {
  TRY_ASSIGN(const auto machine, host::Machine::open({}));
  return ProfileTarget{machine->proc, machine->cgroups, {}, {.node = host_name()}};
}

std::string environment_of(const host::Folder& proc, int pid) {
  auto text = proc.read_list(host::file_of(pid, "environ"));
  return text.ok() ? *std::move(text) : "";
}

/// The shell that salloc gives has a job's id and no node, and is no part of the job.
std::optional<Stream> job_in_environment(std::string_view environment) {
  const auto value = [&](std::string_view name) {
    return clean_text(variable_in(environment, name));
  };
  Stream job{.cluster = value("SLURM_CLUSTER_NAME"),
             .node = value("SLURMD_NODENAME"),
             .job_id = value("SLURM_JOB_ID")};
  return all_digits(job.job_id) && !job.node.empty() ? std::optional(job) : std::nullopt;
}

std::vector<int> processes_of_job(const host::Folder& proc, const std::string& id) {
  std::vector<int> pids;
  const auto entries = proc.folders();
  for (const auto& entry : entries.ok() ? *entries : std::vector<host::Folder::Entry>()) {
    const int pid = static_cast<int>(host::parse_count(entry.name).value_or(0));
    const std::string environment = pid > 0 && pid != getpid() ? environment_of(proc, pid) : "";
    const auto job = job_in_environment(environment);
    if (job && (job->job_id == id ||
                id == fmt::format("{}_{}", variable_in(environment, "SLURM_ARRAY_JOB_ID"),
                                  variable_in(environment, "SLURM_ARRAY_TASK_ID")))) {
      pids.push_back(pid);
    }
  }
  return pids;
}

/// By its cgroups, of which a host that stands for several nodes has several.
std::optional<host::Members> members_by_cgroup(const ProfileTarget& target,
                                               std::span<const int> pids) {
  std::map<uint64_t, host::Members> groups;
  for (const int pid : pids) {
    const auto text = target.proc->read(host::file_of(pid, "cgroup"));
    if (const auto job = text.ok() && target.cgroups
                             ? host::find_job_of_process(*target.cgroups, *text)
                             : std::nullopt;
        job && (job->job_id == target.job.job_id || !all_digits(job->job_id))) {
      groups.try_emplace(job->inode, host::members_of_job(target.cgroups, *job));
    }
  }
  if (groups.empty()) {
    return std::nullopt;
  }
  return host::Members{[groups, proc = target.proc]() -> Result<std::vector<int>> {
    std::vector<int> all;
    for (const auto& [inode, group] : groups) {
      if (const auto some = group.list(); some.ok()) {
        all.insert(all.end(), some->begin(), some->end());
      }
    }
    std::erase_if(all, [&](int pid) {
      const auto stat = host::read_stat(*proc, pid);
      return pid == getpid() || !stat.ok() || host::is_slurmstepd(*stat);
    });
    return all;
  }};
}

}  // namespace

Result<ProfileTarget> descendants_target() {
  TRY_ASSIGN(ProfileTarget target, empty_target());
  target.members = host::descendants_of(target.proc, getpid());
  return target;
}

Result<ProfileTarget> process_target(int pid) {
  TRY_ASSIGN(ProfileTarget target, empty_target());
  const auto first = host::read_stat(*target.proc, pid);
  if (!first.ok()) {
    return fail("there is no process {} on {}", pid, printable(target.job.node));
  }
  target.job = job_in_environment(environment_of(*target.proc, pid)).value_or(target.job);
  target.members = {[pid, started = first->started, proc = target.proc,
                     below = host::descendants_of(target.proc, pid)]() -> Result<std::vector<int>> {
    const auto stat = host::read_stat(*proc, pid);
    if (!stat.ok() || stat->started != started || (stat->state == 'Z' && stat->threads < 2)) {
      return std::vector<int>();
    }
    TRY_ASSIGN(std::vector<int> pids, below.list());
    pids.insert(pids.begin(), pid);
    std::erase(pids, getpid());
    return pids;
  }};
  return target;
}

Result<std::optional<ProfileTarget>> job_target(std::string_view id) {
  TRY_ASSIGN(ProfileTarget target, empty_target());
  std::vector<int> pids = processes_of_job(*target.proc, std::string(id));
  for (const int pid : pids) {
    target.job = job_in_environment(environment_of(*target.proc, pid)).value_or(target.job);
  }
  if (target.job.job_id.empty()) {
    return std::optional<ProfileTarget>();
  }
  const auto search = [pids, proc = target.proc, number = target.job.job_id,
                       due = deadline_in(kSearchInterval)]() mutable -> Result<std::vector<int>> {
    if (Deadline::clock::now() >= due) {
      pids = processes_of_job(*proc, number);
      due = deadline_in(kSearchInterval);
    }
    return pids;
  };
  target.members = members_by_cgroup(target, pids).value_or(host::Members{search});
  return std::optional(std::move(target));
}

}  // namespace jobfit::service
