#pragma once

#include "host/folder.h"
#include "host/parse.h"

namespace jobfit::host {

inline std::string file_of(int pid, std::string_view name) {
  return (std::to_string(pid) + '/').append(name);
}

Result<ProcessStat> read_stat(const Folder& proc, int pid);
std::vector<int> threads_of(const Folder& proc, int pid);
Millis from_ticks(int64_t ticks);

/// It sits in the job's cgroup, and is no part of the job.
inline bool is_slurmstepd(const ProcessStat& stat) {
  return stat.name == "slurmstepd";
}

}  // namespace jobfit::host
