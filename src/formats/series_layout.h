#pragma once

#include <cstdint>

// What the writer and the reader of series agree on.

namespace jobfit::formats::series_layout {

/// Raised only for a change that a reader cannot pass over.
constexpr char kVersion = 1;

/// The parts of a chunk. Add at the end only.
enum Field : uint8_t { kStream = 1, kTimes, kMetric, kProgram, kStep, kLast, kGpu, kCard };

}  // namespace jobfit::formats::series_layout
