#pragma once

#include <cmath>
#include "job/series.h"
#include "service/json.h"

// Figures, as the documents of series and of profiles give them.
namespace jobfit::service {

inline Json time_figure(Instant at) {
  return figure(amount(at.time_since_epoch()));
}

/// A rate is not known to more than a few digits.
inline Json rate_figure(double rate) {
  return rate >= 1000 ? whole(rate) : figure(std::round(rate * 1000) / 1000);
}

}  // namespace jobfit::service
