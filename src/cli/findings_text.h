#pragma once

#include "base/calendar.h"
#include "cli/console.h"
#include "insight/finding.h"

namespace jobfit::cli {

/// A numbered list under a heading. Empty if there are none.
std::string findings_text(std::span<const insight::Finding> findings, const Timezone& zone,
                          const Style& style);

/// What stands under a finding's title: each line that has words, after its label, and the flags.
std::string finding_lines(std::initializer_list<std::pair<std::string, std::string>> lines,
                          const insight::Finding& finding, const Style& style);

}  // namespace jobfit::cli
