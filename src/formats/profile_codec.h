#pragma once

#include "base/result.h"
#include "job/profile.h"

// The one format of a profile, in spools, on the wire and in stores. docs/reference/formats.md lays
// it out.
namespace jobfit::formats {

constexpr std::string_view kProfileContentType = "application/vnd.jobfit.profile";

/// Loses nothing. One that is within ProfileBounds takes under 4 MiB.
std::string encode_profile(const Profile& profile);

/// Errors are wrong usage. It refuses what is beyond ProfileBounds.
Result<Profile> decode_profile(std::string_view bytes);

}  // namespace jobfit::formats
