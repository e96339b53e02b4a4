#pragma once

#include <map>
#include "base/process.h"
#include "service/advise.h"

namespace jobfit::service {

/// The `need` of one poll's events. It predicts once for like jobs, and only for so long.
class Needs {
 public:
  Needs(store::Store& store, const Settings& settings) : store_(store), settings_(settings) {}

  /// Empty if there is none. The feed goes on without: advise says what is wrong.
  std::string of(const Job& job);

 private:
  store::Store& store_;
  const Settings& settings_;
  std::optional<Result<Adviser>> adviser_;
  Deadline deadline_;
  std::map<std::string, std::string> known_;
};

}  // namespace jobfit::service
