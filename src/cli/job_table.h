#pragma once

#include <string>

#include "base/calendar.h"
#include "cli/console.h"
#include "job/job.h"
#include "service/json.h"

namespace jobfit::cli {

/// A line for each entry of the API's list of jobs, with its efficiencies.
std::string job_table(const service::Json& entries, const Timezone& zone, const Style& style);

/// Run time over time limit.
std::optional<double> limit_share(const Job& job);

}  // namespace jobfit::cli
