#pragma once

#include "base/calendar.h"
#include "cli/console.h"
#include "service/json.h"

namespace jobfit::cli {

/// An entry of the API's list of jobs: its facts, and what it was given beside what it used.
std::string job_text(const service::Json& entry, const Timezone& zone, const Style& style);

}  // namespace jobfit::cli
