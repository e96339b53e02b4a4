#pragma once

#include "cli/command.h"

namespace jobfit::cli {

/// Gives `take` the jobs CSV of a server a page at a time, each with its header, and returns the
/// number of jobs.
Result<int64_t> fetch_history(service::Api& api, const JobFilter& filter,
                              const std::function<Status(std::string_view)>& take);

/// The same jobs, in a store in memory.
Result<store::Store> copy_history(service::Api& api, const JobFilter& filter);

}  // namespace jobfit::cli
