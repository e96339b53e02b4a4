#pragma once

#include "cli/console.h"
#include "service/json.h"

namespace jobfit::cli {

/// Of a document with "phases" and "pipes": the phases if there are several, and each pipe.
std::string phases_text(const service::Json& document, const Style& style);

/// The parts and the saving of a chain that was not declined.
std::string chain_text(const service::Json& document, const Style& style);

}  // namespace jobfit::cli
