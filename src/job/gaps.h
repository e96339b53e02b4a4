#pragma once

#include <span>

#include "job/series.h"

namespace jobfit {

std::vector<Instant> times_of(std::span<const Sample> samples);

/// Nobody was watching between the time before `place` and the one at it: they are much further
/// apart than their neighbours.
bool follows_gap(std::span<const Instant> times, size_t place);

}  // namespace jobfit
