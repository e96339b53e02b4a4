#include "insight/periods.h"

#include <algorithm>
#include <array>

namespace jobfit::insight {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;

/// Beyond the last, steps double.
constexpr auto kSteps = std::to_array<Seconds>(
    {minutes(1), minutes(2), minutes(5), minutes(10), minutes(15), minutes(30), hours(1), hours(2),
     hours(3), hours(6), hours(12), days(1), days(2), days(7)});
constexpr days kFirstMonday(4);

}  // namespace

Periods Periods::over(Time from, Time until, int64_t most, const Timezone& zone) {
  const Seconds clock = zone.to_local(from).time_since_epoch() - kFirstMonday;
  for (Seconds step = kSteps.front();;) {
    const Time first = from - (clock % step + step) % step;
    if (const int64_t count = (until - first + step - Seconds(1)) / step; count <= most) {
      return {first, step, count};
    }
    // One step may have to reach across a round time.
    if (step >= until - from) {
      return {from, step, 1};
    }
    step = step < kSteps.back() ? *std::ranges::upper_bound(kSteps, step) : 2 * step;
  }
}

}  // namespace jobfit::insight
