#pragma once

#include <rapidcheck.h>

#include <cstdint>

namespace jobfit {

/// A number from 0 up to `end`, whatever the size that the property has reached.
inline int64_t below(int64_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<int64_t>(0, end));
}

}  // namespace jobfit
