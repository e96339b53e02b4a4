#pragma once

#include "base/calendar.h"
#include "cli/console.h"
#include "service/json.h"

namespace jobfit::cli {

std::string report_text(const service::Json& report, const Timezone& zone, const Style& style);

}  // namespace jobfit::cli
