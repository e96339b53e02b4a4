#pragma once

#include "insight/timeline.h"

namespace jobfit::insight {

/// The stretches in which a job needed clearly different things, in order and with no time between
/// them. A steady job has one, and a job that nobody watched has none.
std::vector<Span> find_phases(const Timeline& timeline);

}  // namespace jobfit::insight
