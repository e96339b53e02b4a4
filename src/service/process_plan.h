#pragma once

#include "service/emit_scope.h"

namespace jobfit::service {

/// How an engine's records fall short of what its jobs hold.
struct Engine {
  std::string_view name;
  /// What its samples of memory may miss, as a share.
  double unseen_share;
  /// The engine's own processes in the job, and their start.
  Bytes own_memory;
  Seconds own_time;
  /// Memory is not lowered below this.
  Bytes least_memory;
  /// Its --signal for sbatch, if it sets one.
  std::string_view signal;
  /// The CPU time of a shorter task is too far off to cut CPUs by.
  Seconds shortest_for_cpus;
};

/// One resource of a process, in base units.
struct Steps {
  /// What its tasks most often asked for.
  std::optional<double> requested;
  /// What to ask for at each attempt. Empty to leave the resource alone.
  std::vector<double> attempts;
};

/// The settings of a Nextflow process or a Snakemake rule.
struct ProcessPlan {
  std::string name;
  int64_t tasks = 0;
  Steps memory;
  Steps time;
  Steps cpus;
  std::vector<std::string> evidence;
  std::vector<std::string> warnings;

  [[nodiscard]] bool sized() const { return !memory.attempts.empty() || !time.attempts.empty(); }
  void leave_alone(std::string why);
};

/// A plan for each process of the engine that has tasks in the scope, in the order of their names.
Result<std::vector<ProcessPlan>> plan_processes(store::Store& store, const EmitScope& scope,
                                                const Engine& engine, double risk, size_t attempts);

}  // namespace jobfit::service
