#pragma once

#include <span>
#include <string>

#include "base/calendar.h"
#include "cli/console.h"
#include "service/jobs.h"

namespace jobfit::cli {

/// A line a job, with its efficiencies.
std::string job_table(std::span<const service::JobLine> lines, const Timezone& zone,
                      const Style& style);

/// Run time over time limit.
std::optional<double> limit_share(const Job& job);
std::string size_cell(std::optional<Bytes> size);
std::string duration_cell(std::optional<Seconds> span);

}  // namespace jobfit::cli
