#pragma once

#include "cli/console.h"
#include "service/json.h"

namespace jobfit::cli {

/// The part of a report's text on GPUs. Empty if no job had one.
std::string gpus_text(const service::Json& report, const Style& style);

}  // namespace jobfit::cli
