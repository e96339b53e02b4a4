#pragma once

#include "job/gpu.h"

namespace jobfit {

inline Instant wall_clock() {
  return std::chrono::floor<Millis>(std::chrono::system_clock::now());
}

}  // namespace jobfit
