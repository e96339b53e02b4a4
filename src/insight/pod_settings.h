#pragma once

#include <string>
#include <string_view>

// What to set in a pod's manifest, rounded up to a figure that a person would write.
namespace jobfit::insight {

/// "192Mi" or "2Gi".
std::string memory_quantity(double bytes);
/// "250m" or "2".
std::string cpu_quantity(double cpus);

/// "limits.memory=192Mi". `part` is "requests" or "limits".
std::string memory_setting(std::string_view part, double bytes);
std::string cpu_setting(std::string_view part, double cpus);

}  // namespace jobfit::insight
