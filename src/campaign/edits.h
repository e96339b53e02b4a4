#pragma once

#include "campaign/campaign.h"

// What a user may have changed since the last run.
namespace jobfit::campaign {

/// Fails if the folder is another spec's and was not named, or has moved from under jobs that are
/// out. Adds an event if the place is new.
Status check_place(const Campaign& campaign, const std::string& spec_file, bool is_named,
                   Events& events);

/// For the jobs that have been submitted and are not in the spec. It fails unless the user has
/// agreed.
Result<Events> forget_dropped(const Campaign& campaign, bool is_agreed);

/// In order: those that completed, and now come after one that has not.
std::vector<size_t> stale_tasks(const Campaign& campaign);

}  // namespace jobfit::campaign
