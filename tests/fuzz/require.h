#pragma once

#include <cstdlib>

/// libFuzzer takes an abort for a finding, and keeps the input.
inline void require(bool condition) {
  if (!condition) {
    std::abort();
  }
}
