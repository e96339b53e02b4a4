#include "formats/site_values.h"

#include "base/text.h"

namespace jobfit::formats {
namespace {

struct Scaled {
  std::string_view number;
  int64_t unit = 1;
};

std::optional<Scaled> split_unit(std::string_view text) {
  const size_t end = text.find_last_of("0123456789") + 1;
  const std::string_view suffix = trim(text.substr(end));
  if (suffix.empty()) {
    return std::nullopt;
  }
  const std::string_view tail = suffix.substr(1);
  const auto unit = suffix == "B" ? 1 : size_multiple(suffix.front());
  if (!unit || !(tail.empty() || same_letters(tail, "B") || same_letters(tail, "iB"))) {
    return std::nullopt;
  }
  return Scaled{trim(text.substr(0, end)), *unit};
}

}  // namespace

bool is_unlimited(std::string_view text) {
  return same_letters(text, "UNLIMITED") || same_letters(text, "INFINITE");
}

Result<Bytes> parse_site_size(std::string_view text) {
  if (const auto scaled = split_unit(text)) {
    // A double would lose the last digits of a large whole number.
    const auto whole = parse_integer(scaled->number);
    if (whole >= 0 && whole <= kMaxBytes / scaled->unit) {
      return Bytes(*whole * scaled->unit);
    }
    const double bytes = parse_real(scaled->number).value_or(-1) * amount(scaled->unit);
    if (bytes >= 0 && bytes <= amount(kMaxBytes)) {
      return to_bytes(bytes);
    }
  }
  return fail("{} is not a size: write a number and K, M, G or T, as in \"8G\"", quote(text));
}

std::string format_site_size(Bytes size) {
  constexpr std::string_view kUnits = "BKMGT";
  int64_t count = size.count();
  size_t place = 0;
  for (; count != 0 && count % kKiB == 0 && place + 1 < kUnits.size(); ++place) {
    count /= kKiB;
  }
  return fmt::format("{}{}", count, kUnits[place]);
}

Result<std::optional<Seconds>> parse_site_time(std::string_view text) {
  TRY_ASSIGN(const auto limit, parse_time_option(text));
  return limit || is_unlimited(text) || text == "-1" ? limit : Seconds(0);
}

Result<double> parse_memory_weight(std::string_view text) {
  const auto scaled = split_unit(text);
  const double weight =
      scaled ? parse_real(scaled->number).value_or(-1) / amount(scaled->unit) : -1;
  if (weight < 0 || weight > amount(kMaxCount)) {
    return fail("{} is not a weight of memory: for 0.25 a gigabyte, write \"0.25G\"", quote(text));
  }
  return weight;
}

std::string format_memory_weight(double for_a_byte) {
  return fmt::format("{}G", for_a_byte * amount(kGiB));
}

}  // namespace jobfit::formats
