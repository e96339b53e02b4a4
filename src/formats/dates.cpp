#include "formats/dates.h"

#include <array>

#include "base/text.h"

namespace jobfit::formats {
namespace {

namespace chrono = std::chrono;

constexpr auto kMonths = std::to_array<std::string_view>(
    {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"});

struct Part {
  int value = 0;
  /// 0 for a month's name.
  size_t digits = 0;
};

std::optional<Part> take_number(std::string_view& text) {
  Part part;
  for (; part.digits < text.size() && is_digit(text[part.digits]); ++part.digits) {
    if (part.digits == 4) {
      return std::nullopt;
    }
    part.value = part.value * 10 + (text[part.digits] - '0');
  }
  text.remove_prefix(part.digits);
  return part.digits > 0 ? std::optional(part) : std::nullopt;
}

std::optional<Part> take_month_name(std::string_view& text) {
  for (size_t month = 0; month < kMonths.size(); ++month) {
    if (same_letters(text.substr(0, 3), kMonths[month])) {
      while (!text.empty() && is_letter(text.front())) {
        text.remove_prefix(1);
      }
      return Part{static_cast<int>(month + 1), 0};
    }
  }
  return std::nullopt;
}

bool take(std::string_view& text, char mark) {
  const bool found = text.starts_with(mark);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

bool day_comes_first(const std::array<Part, 3>& parts, char separator, std::string_view cell,
                     Habit<DateOrder>& order) {
  const auto& [first, second, year] = parts;
  if (first.digits == 0 || second.digits == 0) {
    return second.digits == 0;
  }
  if (!order.known && (first.value > 12) != (second.value > 12)) {
    order.learn(first.value > 12 ? DateOrder::kDayFirst : DateOrder::kMonthFirst);
  }
  if (order.known) {
    return order.known == DateOrder::kDayFirst;
  }
  // No locale writes the month first with points.
  if (separator != '.' && first.value != second.value && !std::exchange(order.guessed, true)) {
    order.doubt = cell;
  }
  return separator == '.';
}

std::optional<chrono::local_days> take_date(std::string_view& text, Habit<DateOrder>& order) {
  const std::string_view cell = text;
  std::array<Part, 3> parts;
  char separator = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) {
      separator = text.empty() ? '\0' : text.front();
      if (!take(text, '-') && !take(text, '/') && !take(text, '.') && !take(text, ',') &&
          separator != ' ') {
        return std::nullopt;
      }
      take(text, ' ');
    }
    const bool named = i < 2 && !text.empty() && is_letter(text.front());
    const auto part = named ? take_month_name(text) : take_number(text);
    if (!part) {
      return std::nullopt;
    }
    parts[i] = *part;
  }
  if (!text.empty() && to_upper(text.front()) != 'T' && text.front() != ' ' &&
      text.front() != ',') {
    return std::nullopt;
  }
  if (parts[0].digits != 4) {
    if (parts[2].digits != 2 && parts[2].digits != 4) {
      return std::nullopt;
    }
    const bool day_first = day_comes_first(parts, separator, cell, order);
    parts = {parts[2], parts[day_first ? 1 : 0], parts[day_first ? 0 : 1]};
  }
  const auto& [year, month, day] = parts;
  const int century = year.digits == 4 ? 0 : (year.value < 70 ? 2000 : 1900);
  const auto date = chrono::year(century + year.value) / month.value / day.value;
  if (month.value > 12 || day.value > 31 || !date.ok() || date.year() < chrono::year(1970)) {
    return std::nullopt;
  }
  return chrono::local_days(date);
}

std::optional<Seconds> take_time_of_day(std::string_view& text) {
  const auto hour = take_number(text);
  const auto minute = take(text, ':') ? take_number(text) : std::nullopt;
  const auto second = take(text, ':') ? take_number(text) : Part();
  if (!hour || !minute || !second || hour->value > 23 || minute->value > 59 || second->value > 60) {
    return std::nullopt;
  }
  if (take(text, '.') || take(text, ',')) {
    text.remove_prefix(std::min(text.find_first_not_of("0123456789"), text.size()));
  }
  int hours = hour->value;
  if (const auto afternoon = take_meridiem(text)) {
    hours = hours % 12 + (*afternoon ? 12 : 0);
  }
  return Seconds(hours * 3600 + minute->value * 60 + second->value);
}

}  // namespace

std::optional<bool> take_meridiem(std::string_view& text) {
  if (text.size() < 2 || to_upper(text.back()) != 'M') {
    return std::nullopt;
  }
  const char half = to_upper(text[text.size() - 2]);
  if (half != 'A' && half != 'P') {
    return std::nullopt;
  }
  text = trim(text.substr(0, text.size() - 2));
  if (constexpr std::string_view kNarrowSpace = "\xe2\x80\xaf"; text.ends_with(kNarrowSpace)) {
    text.remove_suffix(kNarrowSpace.size());
  }
  return half == 'P';
}

std::optional<Time> parse_date_time(std::string_view text, const Timezone& zone,
                                    Habit<DateOrder>& order) {
  const auto day = take_date(text, order);
  if (!day) {
    return std::nullopt;
  }
  const auto time_of_day = text.empty() ? Seconds() : take_time_of_day(text = trim(text.substr(1)));
  if (!time_of_day) {
    return std::nullopt;
  }
  const LocalTime reading = *day + *time_of_day;
  const auto offset = text.empty() ? std::nullopt : parse_utc_offset(trim(text));
  if (!text.empty() && !offset) {
    return std::nullopt;
  }
  const Time instant =
      offset ? Time(reading.time_since_epoch() - *offset) : zone.to_instant(reading);
  return std::max(instant, Time());
}

}  // namespace jobfit::formats
