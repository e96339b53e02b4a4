#pragma once

#include <string>
#include <string_view>

#include "cli/console.h"

namespace jobfit::cli {

/// Draws the answer of GET /api/v1/jobs/{id}/series. Empty if it has no series.
std::string timeline_text(std::string_view series_document, const Style& style);

}  // namespace jobfit::cli
