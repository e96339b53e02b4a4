#include "base/natural_order.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit {
namespace {

/// Removes the digits at the start, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

std::strong_ordering loosely(std::string_view a, std::string_view b) {
  std::strong_ordering order = std::strong_ordering::equal;
  while (std::is_eq(order) && !a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view first = take_number(a);
      const std::string_view second = take_number(b);
      order = std::pair(first.size(), first) <=> std::pair(second.size(), second);
    } else {
      order =
          static_cast<uint8_t>(to_upper(a.front())) <=> static_cast<uint8_t>(to_upper(b.front()));
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return std::is_eq(order) ? a.size() <=> b.size() : order;
}

}  // namespace

std::strong_ordering natural_order(std::string_view a, std::string_view b) {
  if (a == b) {
    return std::strong_ordering::equal;
  }
  const std::strong_ordering order = loosely(a, b);
  return std::is_eq(order) ? a <=> b : order;
}

}  // namespace jobfit
