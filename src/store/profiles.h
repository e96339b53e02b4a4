#pragma once

#include "job/profile.h"
#include "store/database.h"

// Profiles in the store, by the row of their job. `head` is one without its slices, so that the
// last stacks of a thousand ranks are quick to read.
namespace jobfit::store {

/// Within a write transaction. It replaces the job's profile of the same id, unless that has seen
/// more. One that would take the job past its bounds is wrong usage.
Status save_profile(Database& database, int64_t job, const Profile& profile);

/// Their names, counts and last stacks, in the order of their ranks.
Result<std::vector<Profile>> profile_heads(Database& database, int64_t job);
/// As formats/profile_codec.h has it.
Result<std::string> packed_profile(Database& database, int64_t job, int64_t id);

/// Drops up to `most` of those that ended before then, and returns how many.
Result<int64_t> drop_profiles(Database& database, Instant before, int64_t most);

}  // namespace jobfit::store
