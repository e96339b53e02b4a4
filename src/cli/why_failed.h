#pragma once

#include <string>

#include "cli/console.h"
#include "service/why.h"

namespace jobfit::cli {

/// `several`: the job has more than one part, so those that failed are named.
std::string failure_text(const service::FailedParts& parts, bool several, const Style& style);

}  // namespace jobfit::cli
