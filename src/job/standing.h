#pragma once

#include <string>
#include <vector>

namespace jobfit {

/// What the scheduler lets a user do beyond their own jobs.
struct Standing {
  std::string user;
  bool is_admin = false;
  /// The accounts that they coordinate.
  std::vector<std::string> accounts;
};

}  // namespace jobfit
