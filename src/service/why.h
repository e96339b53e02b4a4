#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "insight/pending.h"
#include "service/api_client.h"
#include "service/settings.h"

namespace jobfit::service {

struct Why {
  std::string job;
  /// Of an array or a heterogeneous job: pending if any part is, else running if any part is, else
  /// the commonest.
  State state = State::kUnknown;
  /// The number of its parts in each state.
  std::map<State, int64_t> states;
  std::optional<insight::Pending> pending;
  /// What could not be looked up.
  std::vector<std::string> warnings;
};

/// Asks the controller, then accounting, then the history, which may be null.
Result<Why> why(std::string_view id, Api* history, const Settings& settings);

std::string to_json(const Why& why);

}  // namespace jobfit::service
