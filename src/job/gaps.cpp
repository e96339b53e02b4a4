#include "job/gaps.h"

#include <algorithm>

namespace jobfit {

std::vector<Instant> times_of(std::span<const Sample> samples) {
  std::vector<Instant> times(samples.size());
  std::ranges::transform(samples, times.begin(), &Sample::at);
  return times;
}

bool follows_gap(std::span<const Instant> times, size_t place) {
  constexpr Millis kNeverGap = Seconds(15);
  if (place == 0 || times[place] - times[place - 1] <= kNeverGap) {
    return false;
  }
  // The shorter of two, since one of them may be a gap too. Sampling slows as a job ages, so it
  // is enough to be like one side.
  const auto usual = [&](size_t near, size_t far) {
    const auto interval = [&](size_t at) {
      return at > 0 && at < times.size() ? times[at] - times[at - 1] : Millis::max();
    };
    return interval(near) == Millis::max() ? Millis() : std::min(interval(near), interval(far));
  };
  return (times[place] - times[place - 1]) * 2 >
         std::max(usual(place - 1, place - 2), usual(place + 1, place + 2)) * 5;
}

}  // namespace jobfit
