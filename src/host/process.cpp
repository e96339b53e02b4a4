#include "host/process.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "host/collectors.h"

namespace jobfit::host {
namespace {

std::vector<int> numbered_folders(const Folder& proc, const std::string& name) {
  std::vector<int> numbers;
  if (const auto entries = proc.folders(name); entries.ok()) {
    for (const Folder::Entry& entry : *entries) {
      if (const auto number = parse_count(entry.name)) {
        numbers.push_back(static_cast<int>(*number));
      }
    }
  }
  return numbers;
}

/// Parents come before their children.
std::vector<int> walk_down(int top, const std::function<std::vector<int>(int)>& children_of) {
  std::vector<int> pids = {top};
  std::set<int> seen = {top};
  for (size_t next = 0; next < pids.size(); ++next) {
    for (const int child : children_of(pids[next])) {
      if (seen.insert(child).second) {
        pids.push_back(child);
      }
    }
  }
  pids.erase(pids.begin());
  return pids;
}

std::vector<int> listed_children(const Folder& proc, int pid) {
  std::vector<int> children;
  for (const int thread : threads_of(proc, pid)) {
    const auto text = proc.read_list(fmt::format("{}/task/{}/children", pid, thread));
    if (text.ok()) {
      std::ranges::copy(parse_pids(*text), std::back_inserter(children));
    }
  }
  return children;
}

std::vector<int> find_descendants(const Folder& proc, int top) {
  if (proc.facts(fmt::format("{0}/task/{0}/children", top)).ok()) {
    return walk_down(top, [&](int pid) { return listed_children(proc, pid); });
  }
  // The kernel was built without those lists.
  std::map<int, std::vector<int>> children;
  for (const int pid : numbered_folders(proc, ".")) {
    if (const auto stat = read_stat(proc, pid); stat.ok()) {
      children[stat->parent].push_back(pid);
    }
  }
  return walk_down(top, [&](int pid) { return children[pid]; });
}

Result<std::vector<int>> find_members(JobFolder& job) {
  TRY_ASSIGN(const Folder* folder, job.get());
  TRY_ASSIGN(const auto cgroups, cgroups_within(*folder));
  std::vector<int> pids;
  for (const std::string& cgroup : cgroups) {
    const auto text = folder->read_list(cgroup + "/cgroup.procs");
    if (text.ok()) {
      std::ranges::copy(parse_pids(*text), std::back_inserter(pids));
    } else if (!is_gone(text.error())) {
      return text.error();
    }
  }
  // One that moves in mid-walk is listed twice.
  std::ranges::sort(pids);
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  return pids;
}

}  // namespace

Result<ProcessStat> read_stat(const Folder& proc, int pid) {
  TRY_ASSIGN(const std::string text, proc.read(file_of(pid, "stat")));
  return parse_process_stat(text);
}

std::vector<int> threads_of(const Folder& proc, int pid) {
  return numbered_folders(proc, file_of(pid, "task"));
}

Millis from_ticks(int64_t ticks) {
  return Millis(ticks * 1000 / sysconf(_SC_CLK_TCK));
}

Members members_of_job(const SharedFolder& cgroups, const JobCgroup& job) {
  return {[folder = std::make_shared<JobFolder>(cgroups, job, job.place.hierarchy)] {
    return find_members(*folder);
  }};
}

Members descendants_of(const SharedFolder& proc, int reaper) {
  return {[proc, reaper] { return find_descendants(*proc, reaper); }, reaper};
}

}  // namespace jobfit::host
