#pragma once

#include <map>

#include "gpu/reading.h"

// What dcgm-exporter already measures. jobfit only reads its page, and so switches nothing on.
namespace jobfit::gpu {

/// By the card's UUID, and the GPU instance if there is one.
using DcgmFigures = std::map<std::pair<std::string, std::optional<int64_t>>, GpuUse>;

/// A line that is bad or blank loses only its own figure. Fails if no line is DCGM's.
Result<DcgmFigures> parse_dcgm(std::string_view page);

/// Fills in what NVML did not give.
void add_dcgm(const DcgmFigures& figures, Reading& reading);

}  // namespace jobfit::gpu
