#pragma once

#include "job/clock.h"
#include "store/database.h"

// Columns whose names end in _ms, which hold Unix milliseconds.
namespace jobfit::store {

inline int64_t millis_of(Instant at) {
  return at.time_since_epoch().count();
}

inline Instant instant_in(const Value& value) {
  return Instant(Millis(integer_in(value).value_or(0)));
}

/// What a node dates far ahead would never expire, and would outrank all that it says once its
/// clock is right again. That counts as now.
inline Instant not_ahead(Instant at) {
  const Instant now = wall_clock();
  return at > now + std::chrono::minutes(10) ? now : at;
}

}  // namespace jobfit::store
