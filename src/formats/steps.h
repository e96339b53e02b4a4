#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.h"

namespace jobfit::formats {

/// One step of a job, as accounting reports it.
struct Step {
  /// "batch", "extern", "interactive" or a number.
  std::string name;
  std::optional<Time> start;
  std::optional<Time> end;
  std::optional<Millis> elapsed;
  std::optional<int64_t> tasks;
  std::optional<int64_t> cpus;
  std::optional<int64_t> nodes;
  std::string node_list;
  /// Memory of the largest task, of the average task, and of all tasks.
  std::optional<Bytes> max_rss;
  std::optional<Bytes> average_rss;
  std::optional<Bytes> total_rss;
  /// CPU time as the kernel gave it when the tasks ended.
  std::optional<Millis> cpu_time;
  std::optional<Millis> user_cpu;
  std::optional<Millis> system_cpu;
  /// CPU time as sampled. It includes children that were killed before anyone waited for them.
  std::optional<Millis> sampled_cpu;
  std::optional<Millis> average_cpu;
  /// Summed over the GPUs, so 200 is two busy ones.
  std::optional<int64_t> gpu_percent;
  std::optional<Bytes> gpu_memory;
  State state = State::kUnknown;
  /// The step's row could not be read, so its job's usage is unknown.
  bool damaged = false;

  bool operator==(const Step&) const = default;
};

/// The step ran during this attempt, as far as their times tell.
bool ran_within(const Step& step, const Job& job);

/// Works out `job.usage` from its steps, and from the figures that its own row holds.
void fold_steps(const Step& own_row, std::vector<Step>& steps, Job& job);

}  // namespace jobfit::formats
