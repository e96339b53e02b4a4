#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "insight/failure.h"
#include "insight/finding.h"
#include "insight/pending.h"
#include "service/api_client.h"
#include "service/settings.h"

namespace jobfit::service {

/// The parts of a job that failed for one cause.
struct FailedParts {
  /// Of the first of them, as are the logs.
  insight::Failure failure;
  std::vector<std::string> ids;
  std::vector<std::string> logs;
  /// What to change, and a line for a shell that submits them again so. Either may be empty.
  std::vector<std::string> sbatch_flags;
  std::string command;
  /// Of a pod, whose log only Kubernetes has: a line for a shell that has it read.
  std::string log_command;
};

struct Why {
  /// Empty for a log alone.
  std::string job;
  /// Of an array or a heterogeneous job: pending if any part is, else running if any part is, else
  /// the commonest.
  State state = State::kUnknown;
  /// The number of its parts in each state.
  std::map<State, int64_t> states;
  std::optional<insight::Pending> pending;
  /// The commonest first.
  std::vector<FailedParts> failures;
  /// Absent for a job that has not begun. `findings_of` names the part, of a job with several.
  std::optional<std::vector<insight::Finding>> findings;
  std::string findings_of;
  /// The document of that part's profiles. Empty if it has none.
  std::string profiles;
  /// What could not be looked up.
  std::vector<std::string> warnings;
};

/// Asks the controller, then accounting, then the history, which may be null. `log` takes the place
/// of the job's own.
Result<Why> why(std::string_view id, const std::optional<std::string>& log, Api* history,
                const Settings& settings);
Result<Why> why_from_log(const std::string& log);

std::string to_json(const Why& why, const insight::Prices& prices);

}  // namespace jobfit::service
