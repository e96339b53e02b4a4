#pragma once

#include <string>

#include "base/calendar.h"
#include "cli/console.h"
#include "insight/pending.h"

namespace jobfit::cli {

std::string pending_text(const insight::Pending& pending, const Timezone& zone, const Style& style);

}  // namespace jobfit::cli
