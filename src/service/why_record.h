#pragma once

#include "insight/failure.h"
#include "slurm/endings.h"
#include "store/texts.h"

namespace jobfit::service {

/// What Slurm and the store have of the last attempt at a job, an element or a component.
struct JobRecord {
  Job job;
  /// Without secrets.
  store::JobTexts texts;
  /// The controller's and accounting's, where they have it.
  std::vector<slurm::Ending> endings;
  /// The state in which the store has this attempt, if it does.
  std::optional<State> stored_state;
};

}  // namespace jobfit::service
