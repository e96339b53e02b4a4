#pragma once

#include "job/traffic.h"
#include "store/database.h"

namespace jobfit::store {

/// From the cluster's last thousand jobs, and from one user's.
Result<Traffic> recent_traffic(Database& database, const std::string& user, Time now);

}  // namespace jobfit::store
