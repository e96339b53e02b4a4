#include "kube/quantity.h"

#include "base/text.h"

namespace jobfit::kube {
namespace {

__extension__ using Wide = unsigned __int128;

/// The powers of ten and of two that a suffix stands for.
std::optional<std::pair<int64_t, int64_t>> powers_of(std::string_view suffix) {
  constexpr std::string_view kDecimal = "num kMGTPE";
  constexpr std::string_view kBinary = "KMGTPE";
  if (suffix.size() <= 1) {
    const size_t place = kDecimal.find(suffix.empty() ? ' ' : suffix.front());
    return place == std::string_view::npos || suffix == " "
               ? std::nullopt
               : std::optional(std::pair(3 * static_cast<int64_t>(place) - 9, int64_t{0}));
  }
  if (const size_t place = kBinary.find(suffix.front());
      place != std::string_view::npos && suffix.substr(1) == "i") {
    return std::pair(int64_t{0}, 10 * static_cast<int64_t>(place + 1));
  }
  const bool is_exponent = to_upper(suffix.front()) == 'E' &&
                           all_digits(suffix.substr(suffix[1] == '+' || suffix[1] == '-' ? 2 : 1));
  suffix.remove_prefix(suffix[1] == '+' ? 2 : 1);
  const auto exponent = is_exponent ? parse_integer(suffix) : std::nullopt;
  return exponent > -1000 && exponent < 1000
             ? std::optional(std::pair(exponent.value_or(0), int64_t{0}))
             : std::nullopt;
}

/// In units of ten to the power of minus `places`. Doubles would round 0.07 up to 71m.
Result<int64_t> parse_quantity(std::string_view text, int64_t places) {
  constexpr size_t kMostDigits = 19;
  std::string_view rest = text.substr(text.starts_with('+') ? 1 : 0);
  std::string_view fraction = rest.substr(0, rest.find_first_not_of("0123456789."));
  const auto powers = powers_of(rest.substr(fraction.size()));
  std::string digits(take_until(fraction, '.'));
  digits += fraction;
  if (!powers || !all_digits(digits)) {
    return fail("{} is not a quantity, such as 250m, 2 or 512Mi", quote(text));
  }
  int64_t tens = powers->first + places - std::ssize(fraction);
  Wide value = 0;
  digits.erase(0, digits.find_first_not_of('0'));
  for (const char digit : digits.substr(0, kMostDigits)) {
    value = 10 * value + (digit - '0');
  }
  if (digits.size() > kMostDigits) {
    tens += static_cast<int64_t>(digits.size() - kMostDigits);
    value += digits.find_first_not_of('0', kMostDigits) == std::string::npos ? 0 : 1;
  }
  for (value <<= powers->second; tens < 0; ++tens) {
    value = (value + 9) / 10;
  }
  for (; tens > 0 && value <= kMaxBytes; --tens) {
    value *= 10;
  }
  if (value > kMaxBytes) {
    return fail("the quantity {} is too large", quote(text));
  }
  return static_cast<int64_t>(value);
}

}  // namespace

Result<Bytes> parse_bytes(std::string_view text) {
  TRY_ASSIGN(const int64_t count, parse_quantity(text, 0));
  return Bytes(count);
}

Result<int64_t> parse_millis(std::string_view text) {
  return parse_quantity(text, 3);
}

std::string format_bytes(Bytes size) {
  int64_t count = size.count();
  std::string suffix;
  for (const char letter : std::string_view("KMGTP")) {
    if (count == 0 || count % kKiB != 0) {
      break;
    }
    count /= kKiB;
    suffix = {letter, 'i'};
  }
  return std::to_string(count) + suffix;
}

std::string format_millis(int64_t millis) {
  return millis % 1000 == 0 ? std::to_string(millis / 1000) : fmt::format("{}m", millis);
}

}  // namespace jobfit::kube
