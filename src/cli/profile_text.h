#pragma once

#include <string>
#include <string_view>

#include "cli/console.h"

namespace jobfit::cli {

/// A document of profiles, for people: the rank that stands out, and the stretches of up to
/// `most_ranks`. Empty for an empty document.
std::string profiles_text(std::string_view document, size_t most_ranks, const Style& style);

}  // namespace jobfit::cli
