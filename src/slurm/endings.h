#pragma once

#include <optional>

#include "insight/failure.h"
#include "slurm/client.h"

// How jobs ended, and where they wrote.
namespace jobfit::slurm {

/// The last attempt at a job, an element or a component. Empty text is unknown.
struct Ending {
  /// Its ids, state, times, exit code and nodes, and no more.
  Job job;
  std::vector<insight::StepEnd> steps;
  std::string failed_node;
  std::string work_dir;
  /// These may still hold patterns.
  std::string output;
  std::string errors;
};

/// From the controller, which has no steps.
Result<std::vector<Ending>> read_controller_endings(const Client& client, std::string_view id);
/// From accounting, which has the logs' names from Slurm 24.05 on.
Result<std::vector<Ending>> read_accounted_endings(const Client& client,
                                                   std::span<const std::string> ids);

/// A name as given to --output, with its patterns filled in as for the batch step. `node` is the
/// job's first.
std::string expand_log_name(std::string_view pattern, const Job& job, std::string_view node);

}  // namespace jobfit::slurm
