#pragma once

#include <cstdint>
#include <random>

namespace jobfit::service {

/// 63 random bits.
inline int64_t random_id() {
  std::random_device source;
  return static_cast<int64_t>((uint64_t{source()} << 31) ^ source());
}

}  // namespace jobfit::service
