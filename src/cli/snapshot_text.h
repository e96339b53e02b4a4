#pragma once

#include "base/calendar.h"
#include "cli/console.h"
#include "service/json.h"

namespace jobfit::cli {

std::string snapshot_text(const service::Json& snapshot, const Timezone& zone, const Style& style);

/// Of a job of the feed: "123", or "123_[5-900]".
std::string id_cell(const service::Json& job);
/// Of anything with a "need": "needs 6G, 01:30:00", or empty.
std::string need_cell(const service::Json& holder);

}  // namespace jobfit::cli
