#include "host/cgroups.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "host/parse.h"
#include "host/pods.h"

namespace jobfit::host {
namespace {

/// Which of these Slurm uses depends on its plugins. The first that has jobs is followed.
constexpr std::array<std::string_view, 4> kHierarchies = {".", "memory", "cpuacct", "freezer"};
/// Enough for a slurmd in a container, whose cgroups lie below the container's.
constexpr int kDeepestRoot = 6;
/// A job may own its cgroups, and make any number.
constexpr size_t kMostCgroups = 4096;

std::optional<std::string_view> after(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) ? std::optional(name.substr(prefix.size())) : std::nullopt;
}

/// If a cgroup of this name is one of Slurm's roots, the node that it names, which may be none.
std::optional<std::string_view> node_of_root(std::string_view name, bool unified) {
  if (name == (unified ? "slurmstepd.scope" : "slurm")) {
    return "";
  }
  if (!unified) {
    return after("slurm_", name);
  }
  constexpr std::string_view kEnd = "_slurmstepd.scope";
  return name.ends_with(kEnd) ? std::optional(name.substr(0, name.size() - kEnd.size()))
                              : std::nullopt;
}

/// "s" and 13 digits of base 32.
bool is_sluid(std::string_view name) {
  return name.size() == 14 && name.front() == 's' &&
         std::ranges::all_of(name.substr(1),
                             [](char c) { return is_digit(c) || (c >= 'A' && c <= 'Z'); });
}

bool is_mounted(const Folder& cgroups, std::string_view hierarchy) {
  return cgroups.facts(hierarchy == "." ? "cgroup.controllers" : std::string(hierarchy)).ok();
}

CgroupPath child_of(const CgroupPath& parent, const std::string& name) {
  return {parent.hierarchy, parent.path.empty() ? name : parent.path + '/' + name};
}

std::vector<Folder::Entry> children(const Folder& cgroups, const CgroupPath& parent) {
  auto entries = cgroups.folders(parent.full());
  return entries.ok() ? *std::move(entries) : std::vector<Folder::Entry>();
}

using IsRoot = bool (*)(std::string_view name, bool unified);

void look_for_roots(const Folder& cgroups, IsRoot is_root, const CgroupPath& parent, int depth,
                    JobRoots& found) {
  if (depth == 0 || parent.path.ends_with("system.slice")) {
    found.nurseries.push_back(parent.full());
  }
  for (const Folder::Entry& entry : children(cgroups, parent)) {
    const CgroupPath child = child_of(parent, entry.name);
    if (is_root(entry.name, parent.unified())) {
      found.roots.push_back(child);
    } else if (depth < kDeepestRoot && entry.name != "user.slice") {
      // Users make what cgroups they like in user.slice, and could pass one off as a job.
      look_for_roots(cgroups, is_root, child, depth + 1, found);
    }
  }
}

JobRoots find_roots(const Folder& cgroups, IsRoot is_root) {
  JobRoots found;
  for (const std::string_view hierarchy : kHierarchies) {
    if (found.roots.empty() && is_mounted(cgroups, hierarchy)) {
      look_for_roots(cgroups, is_root, {std::string(hierarchy), ""}, 0, found);
    }
  }
  return found;
}

void look_for_jobs(const Folder& cgroups, const CgroupPath& parent, bool is_root,
                   FoundJobs& found) {
  found.nurseries.push_back(parent.full());
  for (const Folder::Entry& entry : children(cgroups, parent)) {
    const CgroupPath child = child_of(parent, entry.name);
    if (auto job = job_of(child)) {
      job->inode = entry.inode;
      found.jobs.push_back(*std::move(job));
    } else if (is_root && entry.name.starts_with("uid_")) {
      look_for_jobs(cgroups, child, false, found);
    }
  }
}

}  // namespace

std::string CgroupPath::under(std::string_view controller) const {
  if (unified()) {
    return path.empty() ? "." : path;
  }
  return path.empty() ? std::string(controller) : fmt::format("{}/{}", controller, path);
}

std::optional<JobCgroup> job_of(const CgroupPath& cgroup) {
  const std::vector<std::string_view> parts = split(cgroup.path, '/');
  const size_t levels = cgroup.unified() ? 1 : 2;
  for (size_t root = 0; root + levels < parts.size(); ++root) {
    const auto node = node_of_root(parts[root], cgroup.unified());
    const std::string_view name = parts[root + levels];
    const std::string_view number = after("job_", name).value_or("");
    const auto uid = parse_count(after("uid_", parts[root + 1]).value_or(""));
    if (node && (all_digits(number) || is_sluid(name)) && (cgroup.unified() || uid)) {
      const size_t length = name.data() + name.size() - cgroup.path.data();
      return JobCgroup{.place = {cgroup.hierarchy, cgroup.path.substr(0, length)},
                       .node = std::string(*node),
                       .job_id = std::string(number.empty() ? name : number),
                       .uid = uid};
    }
  }
  return std::nullopt;
}

JobRoots find_slurm_roots(const Folder& cgroups) {
  return find_roots(cgroups, [](std::string_view name, bool unified) {
    return node_of_root(name, unified).has_value();
  });
}

JobRoots find_pod_roots(const Folder& cgroups) {
  return find_roots(cgroups, [](std::string_view name, bool) { return is_pod_root(name); });
}

FoundJobs find_jobs(const Folder& cgroups, const std::vector<CgroupPath>& roots) {
  FoundJobs found;
  for (const CgroupPath& root : roots) {
    look_for_jobs(cgroups, root, true, found);
  }
  return found;
}

std::optional<JobCgroup> find_job_of_process(const Folder& cgroups, std::string_view membership) {
  for (const std::string_view hierarchy : kHierarchies) {
    // Each line is "NUMBER:CONTROLLERS:/PATH", with no controllers in version 2.
    for (std::string_view line : split(membership, '\n')) {
      take_until(line, ':');
      const auto controllers = split(take_until(line, ':'), ',');
      if (!line.starts_with('/') ||
          std::ranges::count(controllers, hierarchy == "." ? "" : hierarchy) == 0) {
        continue;
      }
      if (auto job = job_of({std::string(hierarchy), std::string(line.substr(1))})) {
        if (const auto facts = cgroups.facts(job->place.full()); facts.ok()) {
          job->inode = facts->inode;
          return job;
        }
      }
    }
  }
  return std::nullopt;
}

Result<std::vector<std::string>> cgroups_within(const Folder& job) {
  std::vector<std::string> names = {"."};
  for (size_t next = 0; next < names.size(); ++next) {
    const std::string parent = names[next];
    // Most are leaves, and their link count says so for less than a listing costs.
    if (next > 0) {
      if (const auto facts = job.facts(parent); !facts.ok() || !facts->has_folders) {
        continue;
      }
    }
    const auto entries = job.folders(parent);
    if (!entries.ok()) {
      if (next == 0 || !is_gone(entries.error())) {
        return entries.error();
      }
      continue;
    }
    for (const Folder::Entry& entry : *entries) {
      names.push_back(next == 0 ? entry.name : parent + '/' + entry.name);
    }
    if (names.size() > kMostCgroups) {
      return fail("{} has more than {} cgroups", printable(job.path_of(".")), kMostCgroups);
    }
  }
  return names;
}

std::string_view step_of(std::string_view cgroup) {
  return after("step_", take_until(cgroup, '/')).value_or("");
}

}  // namespace jobfit::host
