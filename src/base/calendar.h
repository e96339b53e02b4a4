#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace date {
class time_zone;
}

namespace jobfit {

/// A reading of a wall clock, in no particular zone.
using LocalTime = std::chrono::local_seconds;

/// Turns wall-clock readings into instants and back. It caches: give each thread its own copy.
class Timezone {
 public:
  /// The zone of this process: $TZ, else the machine's.
  Timezone() = default;
  /// An IANA name ("Europe/Oslo"), "UTC", an offset ("+05:30") or "local".
  static Result<Timezone> named(std::string_view name);

  /// Of a reading that occurs twice, as when summer time ends, the first.
  [[nodiscard]] Time to_instant(LocalTime reading) const;
  [[nodiscard]] LocalTime to_local(Time instant) const;
  /// "2026-03-01T14:05:00", as sacct writes it.
  [[nodiscard]] std::string format(Time instant) const;
  [[nodiscard]] std::string format_date(Time instant) const;
  /// The date of the Monday that begins the instant's week.
  [[nodiscard]] std::chrono::local_days week_of(Time instant) const;

 private:
  [[nodiscard]] Seconds offset_at(Time instant) const;
  [[nodiscard]] Seconds look_up(Time instant) const;

  const date::time_zone* zone_ = nullptr;
  std::optional<Seconds> fixed_;
  /// Days since 1970 and their offsets, for days on which the offset does not change.
  mutable std::vector<std::pair<int64_t, Seconds>> steady_days_;
};

/// "2026-03-01".
std::string format_date(std::chrono::local_days day);

/// "Z", "UTC", "+02", "+0200" or "+02:00".
std::optional<Seconds> parse_utc_offset(std::string_view text);

Time current_time();

}  // namespace jobfit
