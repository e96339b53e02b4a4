#pragma once

#include "base/calendar.h"
#include "cli/console.h"
#include "insight/finding.h"

namespace jobfit::cli {

/// A numbered list under a heading. Empty if there are none.
std::string findings_text(std::span<const insight::Finding> findings, const Timezone& zone,
                          const Style& style);

}  // namespace jobfit::cli
