#pragma once

#include "cli/console.h"
#include "script/reading.h"
#include "service/job_advice.h"

namespace jobfit::cli {

/// The table, the flags and the evidence.
std::string advice_text(const service::JobAdvice& job, const Style& style);

/// A line for what --apply changes, and one for what it leaves to the user. None if the request is
/// to be kept.
std::vector<std::string> short_advice(const service::JobAdvice& job, bool applied);

/// "job.sh:7: what is wrong; the fix".
std::string check_text(const script::Check& check);

}  // namespace jobfit::cli
