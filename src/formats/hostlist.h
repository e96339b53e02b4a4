#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobfit::formats {

/// The hosts of a Slurm node list such as "n[01-03,7],gpu1". Nullopt if the list is malformed,
/// cut short or longer than the limit.
std::optional<std::vector<std::string>> expand_hosts(std::string_view list);

}  // namespace jobfit::formats
