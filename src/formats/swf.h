#pragma once

#include <optional>
#include <string_view>

#include "formats/reading.h"

// The Standard Workload Format of the Parallel Workloads Archive.
namespace jobfit::formats {

bool is_swf_row(std::string_view line);

/// The time that a "; UnixStartTime: N" comment gives.
std::optional<Time> swf_origin(std::string_view line);

/// Reads the rows that follow. Submit times count from `origin`.
Status read_swf(std::optional<Time> origin, Reading& reading);

}  // namespace jobfit::formats
