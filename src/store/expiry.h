#pragma once

#include "store/database.h"

// The table `expiry_clocks`. What has expired is gone for good, so the tasks that delete by age do
// not take the machine's word for a leap of its clock.
namespace jobfit::store {

/// The time by which `task` may judge age: `now`, but at most six hours on from its last run. After
/// a true absence it catches up over later runs. In a transaction of its own.
Result<Time> expiry_time(Database& database, std::string_view task, Time now);

}  // namespace jobfit::store
