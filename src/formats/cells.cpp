#include "formats/cells.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "formats/dates.h"

namespace jobfit::formats {
namespace {

constexpr auto kUnknownWords =
    std::to_array<std::string_view>({"Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID",
                                     "INFINITE", "N/A", "NA", "NaN", "NaT", "null", "(null)", "-"});

/// Spaces (plain, no-break, narrow and thin) and apostrophes that group thousands.
constexpr auto kGroupers =
    std::to_array<std::string_view>({" ", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xa0", "'"});

bool is_absent(std::string_view cell) {
  return cell.empty() || (!is_digit(cell.front()) && is_unknown_word(cell));
}

/// The common case, quickly: up to 18 digits and nothing else.
std::optional<int64_t> plain_digits(std::string_view text) {
  if (text.empty() || text.size() > 18) {
    return std::nullopt;
  }
  int64_t value = 0;
  for (const char c : text) {
    if (!is_digit(c)) {
      return std::nullopt;
    }
    value = value * 10 + (c - '0');
  }
  return value;
}

/// Digits with an optional fraction after a point or a comma.
std::optional<double> plain_decimal(std::string_view text) {
  if (const auto whole = plain_digits(text)) {
    return amount(*whole);
  }
  const size_t mark = std::min(text.find('.'), text.find(','));
  if (mark == std::string_view::npos) {
    return std::nullopt;
  }
  const auto whole = plain_digits(text.substr(0, mark));
  const std::string_view digits = text.substr(mark + 1);
  const auto fraction = plain_digits(digits);
  if (!whole || !fraction) {
    return std::nullopt;
  }
  double scale = 1;
  for (size_t i = 0; i < digits.size(); ++i) {
    scale *= 10;
  }
  return amount(*whole) + amount(*fraction) / scale;
}

/// `text` without its thousands separators, or nullopt if they do not stand three digits apart.
std::optional<std::string> ungrouped(std::string_view text, std::string_view separator) {
  std::string digits;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    digits += text.substr(0, at);
    text.remove_prefix(at + separator.size());
    if (digits.empty() || std::ranges::find_if_not(text, is_digit) - text.begin() != 3) {
      return std::nullopt;
    }
  }
  return digits.append(text);
}

std::optional<double> clock_seconds(std::string_view text) {
  const std::optional<bool> afternoon = take_meridiem(text);
  int64_t days = 0;
  if (text.find('-') != std::string_view::npos) {
    days = plain_digits(take_until(text, '-')).value_or(-1);
  }
  const auto colons = std::ranges::count(text, ':');
  if (days < 0 || colons < 1 || colons > 2) {
    return std::nullopt;
  }
  auto hours = colons == 2 ? plain_digits(take_until(text, ':')) : 0;
  const auto minutes = plain_digits(take_until(text, ':'));
  const auto seconds = plain_decimal(text);
  if (!hours || !minutes || !seconds || *seconds > 60 || (colons == 2 && *minutes > 59) ||
      (colons == 1 && (days > 0 || afternoon))) {
    return std::nullopt;
  }
  if (afternoon) {
    hours = *hours % 12 + (*afternoon ? 12 : 0);
  }
  return amount(days) * 86400 + amount(*hours) * 3600 + amount(*minutes) * 60 + *seconds;
}

Status set_seconds(std::optional<double> value, std::string_view kind,
                   std::optional<Millis>& target) {
  if (!value || *value < 0 || *value > amount(kMaxSeconds)) {
    return fail("not {}", kind);
  }
  target = Millis(std::llround(*value * 1000));
  return {};
}

}  // namespace

bool is_unknown_word(std::string_view cell) {
  return std::ranges::any_of(kUnknownWords, [&](auto word) { return same_letters(cell, word); });
}

/// Judges the only point or comma of a number.
bool Cells::is_decimal_mark(std::string_view digits, size_t place, bool is_whole) {
  const char mark = digits[place];
  const std::string_view fraction = digits.substr(place + 1);
  if (place == 0 || place > 3 || digits[0] == '0' || fraction.size() != 3 ||
      !all_digits(fraction)) {
    decimal_mark.learn(mark);
    return true;
  }
  if (is_whole && (fraction != "000" || mark == ',')) {
    if (fraction != "000") {
      decimal_mark.learn(mark == '.' ? ',' : '.');
    }
    return false;
  }
  if (!decimal_mark.known) {
    decimal_mark.guessed = true;
    if (decimal_mark.doubt.empty() && (is_whole || mark == ',')) {
      decimal_mark.doubt = digits;
    }
  }
  return mark == decimal_mark.known.value_or('.');
}

std::optional<double> Cells::number(std::string_view cell, bool is_whole) {
  std::optional<std::string> text(cell);
  for (const auto grouper : kGroupers) {
    text = text ? ungrouped(*text, grouper) : std::nullopt;
  }
  if (!text || text->find_first_not_of("0123456789.,eE+-") != std::string::npos) {
    return std::nullopt;
  }
  if (const size_t last = text->find_last_of(".,"); last != std::string::npos) {
    const char mark = (*text)[last];
    const char other = mark == '.' ? ',' : '.';
    const bool alone = text->find_first_of(".,") == last;
    const bool is_decimal =
        alone ? is_decimal_mark(*text, last, is_whole) : text->find(other) != std::string::npos;
    const char decimal = is_decimal ? mark : other;
    if (!alone) {
      decimal_mark.learn(decimal);
    }
    text = ungrouped(*text, decimal == '.' ? "," : ".");
    if (!text) {
      return std::nullopt;
    }
    std::ranges::replace(*text, ',', '.');
  }
  const auto value = parse_real(*text);
  // A spreadsheet keeps six digits of a number that it finds too wide.
  saw_rounded = saw_rounded || (value >= 1e6 && text->find_first_of("eE") <= 7);
  return value;
}

Status Cells::whole(std::string_view cell, int64_t most, std::optional<int64_t>& target) {
  if (is_absent(cell)) {
    return {};
  }
  auto value = plain_digits(cell);
  if (!value) {
    value = parse_integer(cell);
  }
  if (!value) {
    const auto real = number(cell, true);
    if (!real) {
      return fail("not a number");
    }
    value = std::llround(std::clamp(*real < 0 ? -1 : *real, -1.0, 2 * amount(most)));
  }
  if (*value < 0 || *value > most) {
    return fail("not between 0 and {}", most);
  }
  target = value;
  return {};
}

Status Cells::count(std::string_view cell, std::optional<int64_t>& target) {
  if (cell.size() > 1 && (cell.back() == 'K' || cell.back() == 'M')) {
    const double value = plain_decimal(cell.substr(0, cell.size() - 1)).value_or(-1) *
                         amount(*size_multiple(cell.back()));
    if (value >= 0 && value <= amount(kMaxCount)) {
      target = std::llround(value);
      return {};
    }
  }
  return whole(cell, kMaxCount, target);
}

Status Cells::size(std::string_view cell, int64_t bare_unit, std::optional<Bytes>& target) {
  if (is_absent(cell)) {
    return {};
  }
  if (cell.size() > 2 && to_upper(cell.back()) == 'B') {
    cell.remove_suffix(cell[cell.size() - 2] == 'i' ? 2 : 1);
  }
  std::optional<double> bytes;
  if (const auto multiple = size_multiple(cell.back())) {
    if (const auto value = plain_decimal(trim(cell.substr(0, cell.size() - 1)))) {
      bytes = *value * amount(*multiple);
    }
  } else if (std::optional<int64_t> value;
             whole(cell, kMaxBytes / bare_unit, value).ok() && value) {
    target = Bytes(*value * bare_unit);
    return {};
  }
  if (!bytes || *bytes > amount(kMaxBytes)) {
    return fail("not a size such as 364K or 4.50G");
  }
  target = to_bytes(*bytes);
  return {};
}

Status Cells::seconds(std::string_view cell, std::optional<Millis>& target) {
  if (is_absent(cell)) {
    return {};
  }
  const auto digits = plain_digits(cell);
  return set_seconds(digits ? amount(digits) : number(cell, false), "a number of seconds", target);
}

Status Cells::duration(std::string_view cell, std::optional<Millis>& target) {
  if (is_absent(cell)) {
    return {};
  }
  auto value = clock_seconds(cell);
  if (!value && (cell == "0" || cell.starts_with("0.") || cell.starts_with("0,"))) {
    // A spreadsheet holds a time of day as a fraction of the day.
    if (const auto days = number(cell, false)) {
      value = *days * 86400;
    }
  }
  return set_seconds(value, "a duration such as 05:30.120, 01:30:00 or 2-01:30:00", target);
}

Status Cells::time(std::string_view cell, std::optional<Time>& target) {
  if (is_absent(cell)) {
    return {};
  }
  auto instant = parse_date_time(cell, timezone, date_order);
  if (!instant) {
    const auto digits = plain_digits(cell);
    const auto value = digits ? amount(digits) : number(cell, false);
    if (!value || *value < 0 || *value > amount(kMaxSeconds)) {
      return fail("not a time such as 2026-03-01T14:05:00, or Unix seconds");
    }
    // A spreadsheet counts days from 1899-12-30. These bounds are the years 1982 and 2119.
    const bool serial = !digits && *value > 30000 && *value < 80000 && *value != std::floor(*value);
    constexpr double kSerialOf1970 = 25569;
    instant = serial ? timezone.to_instant(LocalTime(to_seconds((*value - kSerialOf1970) * 86400)))
                     : Time(to_seconds(*value));
  }
  target = instant;
  return {};
}

}  // namespace jobfit::formats
