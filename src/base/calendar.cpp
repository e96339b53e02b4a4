#include "base/calendar.h"

#include <date/tz.h>

#include <ctime>
#include <limits>

#include "base/text.h"

namespace jobfit {

namespace chrono = std::chrono;

Result<Timezone> Timezone::named(std::string_view name) {
  Timezone zone;
  zone.fixed_ = parse_utc_offset(name);
  if (zone.fixed_ || name.empty() || name == "local") {
    return zone;
  }
  try {
    zone.zone_ = date::locate_zone(std::string(name));
  } catch (const std::exception&) {
    return misuse("unknown time zone {}: give a name such as Europe/Oslo, UTC or +02:00",
                  quote(name));
  }
  return zone;
}

Seconds Timezone::look_up(Time instant) const {
  if (zone_ != nullptr) {
    return zone_->get_info(instant).offset;
  }
  const std::time_t count = instant.time_since_epoch().count();
  std::tm parts{};
  return Seconds(localtime_r(&count, &parts) != nullptr ? parts.tm_gmtoff : 0);
}

Seconds Timezone::offset_at(Time instant) const {
  if (fixed_) {
    return *fixed_;
  }
  constexpr size_t kCachedDays = 1024;
  if (steady_days_.empty()) {
    steady_days_.assign(kCachedDays, {std::numeric_limits<int64_t>::min(), Seconds()});
  }
  const auto day = chrono::floor<chrono::days>(instant);
  const int64_t number = day.time_since_epoch().count();
  auto& cached = steady_days_[static_cast<size_t>(number) % kCachedDays];
  if (cached.first != number) {
    const Seconds offset = look_up(day);
    if (offset != look_up(day + chrono::days(1))) {
      return look_up(instant);
    }
    cached = {number, offset};
  }
  return cached.second;
}

Time Timezone::to_instant(LocalTime reading) const {
  const Time as_utc(reading.time_since_epoch());
  const Seconds before = offset_at(as_utc - chrono::days(1));
  if (offset_at(as_utc - before) == before) {
    return as_utc - before;
  }
  return as_utc - offset_at(as_utc + chrono::days(1));
}

LocalTime Timezone::to_local(Time instant) const {
  return LocalTime(instant.time_since_epoch() + offset_at(instant));
}

std::string Timezone::format(Time instant) const {
  const LocalTime reading = to_local(instant);
  const auto day = chrono::floor<chrono::days>(reading);
  return fmt::format("{}T{}", jobfit::format_date(day), format_duration(reading - day));
}

std::string Timezone::format_date(Time instant) const {
  return jobfit::format_date(chrono::floor<chrono::days>(to_local(instant)));
}

chrono::local_days Timezone::week_of(Time instant) const {
  const auto day = chrono::floor<chrono::days>(to_local(instant));
  return day - (chrono::weekday(day) - chrono::Monday);
}

std::string format_date(chrono::local_days day) {
  const chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::optional<Seconds> parse_utc_offset(std::string_view text) {
  if (same_letters(text, "Z") || same_letters(text, "UTC") || same_letters(text, "GMT")) {
    return Seconds(0);
  }
  if (text.size() < 3 || (text[0] != '+' && text[0] != '-')) {
    return std::nullopt;
  }
  const std::string_view hours = text.substr(1, 2);
  std::string_view minutes = text.size() == 3 ? "00" : text.substr(3);
  if (minutes.starts_with(':')) {
    minutes.remove_prefix(1);
  }
  if (!all_digits(hours) || !all_digits(minutes) || minutes.size() != 2 || hours > "14" ||
      minutes > "59") {
    return std::nullopt;
  }
  const Seconds offset(*parse_integer(hours) * 3600 + *parse_integer(minutes) * 60);
  return text[0] == '-' ? -offset : offset;
}

Time current_time() {
  return chrono::floor<Seconds>(chrono::system_clock::now());
}

}  // namespace jobfit
