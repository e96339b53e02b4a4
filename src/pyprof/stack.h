#pragma once

#include "pyprof/code.h"

namespace jobfit::pyprof {

/// Of a deeper stack, this many of the innermost frames are read.
constexpr size_t kMostFrames = 8192;

enum class Walk : uint8_t {
  kWhole,
  /// The outer frames were not read.
  kCut,
  kTorn,
};

/// Follows a thread's frames outwards from `innermost`. The thread runs on meanwhile, so frames
/// that turn out to have returned are left out: their callers are the stack by then.
Walk walk_frames(const Memory& memory, const Layout& layout, Snapshot& snapshot, Address innermost,
                 std::vector<RawFrame>& frames);

}  // namespace jobfit::pyprof
