#pragma once

#include "base/calendar.h"
#include "cli/console.h"
#include "service/json.h"

// A digest's document for people, on a terminal or in a mail.
namespace jobfit::cli {

/// `note` is one of the digest's, perhaps with fewer findings.
std::string note_text(const service::Json& digest, const service::Json& note, const Timezone& zone,
                      const Style& style);
std::string summary_text(const service::Json& digest, const Timezone& zone, const Style& style);
/// "submitted since 2026-03-01".
std::string period_text(const service::Json& digest, const Timezone& zone);

}  // namespace jobfit::cli
