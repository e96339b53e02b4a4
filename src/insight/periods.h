#pragma once

#include "base/calendar.h"

namespace jobfit::insight {

/// Equal stretches of time, one after another.
struct Periods {
  Time first;
  Seconds step{0};
  int64_t count = 0;

  /// The shortest round step (a minute, an hour, a day, a week and some between) of which at most
  /// `most` cover the time from `from` to before `until`. They begin at a round time by the zone's
  /// clock at `from`, and weeks on a Monday. `most` is at least 1.
  static Periods over(Time from, Time until, int64_t most, const Timezone& zone);

  [[nodiscard]] Time start(int64_t place) const { return first + place * step; }
  /// For a time that they cover.
  [[nodiscard]] int64_t place_of(Time time) const { return (time - first) / step; }
};

}  // namespace jobfit::insight
