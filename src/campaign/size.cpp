#include "campaign/size.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace jobfit::campaign {
namespace {

/// Removes a number with no sign or exponent from the start of the text.
std::optional<double> take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  text.remove_prefix(digits.size());
  return parse_real(digits);
}

Result<int64_t> parse_memory(std::string_view text) {
  std::string_view rest = text;
  const double number = take_number(rest).value_or(0);
  rest = trim(rest);
  const auto multiple = rest.empty() ? kMiB : size_multiple(rest.front());
  const std::string_view tail = rest.substr(rest.empty() ? 0 : 1);
  const double bytes = number * amount(multiple.value_or(0));
  if (!(bytes > 0 && bytes <= amount(1024 * kTiB)) ||
      !(tail.empty() || same_letters(tail, "B") || tail == "i" || same_letters(tail, "iB"))) {
    return fail("{} is not a size of memory, such as 500M or 8G", quote(text));
  }
  return static_cast<int64_t>(std::ceil(bytes / kMiB)) * kMiB;
}

/// Years and months have no fixed length, so they are not taken.
std::optional<double> parse_iso_duration(std::string_view text) {
  constexpr std::string_view kUnits = "WDTHMS";
  constexpr std::array kSeconds = {604800, 86400, 0, 3600, 60, 1};
  double seconds = 0;
  text.remove_prefix(1);
  for (size_t next = 0; !text.empty();) {
    const auto number = take_number(text);
    const size_t unit =
        text.empty() ? std::string_view::npos : kUnits.find(to_upper(text.front()), next);
    if (unit == std::string_view::npos || number.has_value() == (unit == 2) ||
        (unit > 2 && next <= 2)) {
      return std::nullopt;
    }
    seconds += number.value_or(0) * kSeconds[unit];
    next = unit + 1;
    text.remove_prefix(1);
  }
  return seconds;
}

}  // namespace

std::string_view name_of(Resource resource) {
  return kResourceNames[static_cast<size_t>(resource)];
}

std::string_view key_of(Resource resource) {
  return kResourceKeys[static_cast<size_t>(resource)];
}

std::optional<Resource> parse_resource(std::string_view name) {
  const auto* found = std::ranges::find(kResourceNames, name);
  return found == kResourceNames.end() ? std::nullopt
                                       : std::optional(kResources[found - kResourceNames.begin()]);
}

Result<Seconds> parse_duration(std::string_view text) {
  constexpr double kTenYears = 3653 * 86400.0;
  const auto slurm = parse_time_option(text);
  // "2h" and "1d12h" are ISO's form without its P and T.
  const size_t days = text.find_first_of("dD") + 1;
  const std::string iso = text.starts_with('P') || text.starts_with('p')
                              ? std::string(text)
                              : fmt::format("P{}T{}", text.substr(0, days), text.substr(days));
  const double seconds =
      slurm.ok() ? amount(*slurm).value_or(0) : parse_iso_duration(iso).value_or(0);
  if (!(seconds > 0 && seconds <= kTenYears)) {
    return fail("{} is not a length of time, such as 90 (minutes), 01:30:00, 2-00, 2h or P0DT30M",
                quote(text));
  }
  return to_seconds(std::ceil(seconds));
}

Result<int64_t> parse_amount(Resource resource, std::string_view text) {
  text = trim(text);
  if (resource == Resource::kMemory) {
    return parse_memory(text);
  }
  if (resource == Resource::kTime) {
    TRY_ASSIGN(const Seconds span, parse_duration(text));
    return Seconds(std::chrono::ceil<std::chrono::minutes>(span)).count();
  }
  constexpr int64_t kMost = 100'000;
  const int64_t least = resource == Resource::kCpus ? 1 : 0;
  const int64_t count = parse_integer(text).value_or(-1);
  if (count < least || count > kMost) {
    return fail("{} is not a whole number from {} to {}", quote(text), least, kMost);
  }
  return count;
}

std::string format_amount(Resource resource, int64_t value) {
  return resource == Resource::kMemory ? format_memory_option(Bytes(value))
         : resource == Resource::kTime ? format_duration(Seconds(value))
                                       : std::to_string(value);
}

std::string format_size(const Size& size) {
  using enum Resource;
  return fmt::format("{}{}, {}, {}", count_of(size[kCpus], "CPU"),
                     size[kGpus] > 0 ? ", " + count_of(size[kGpus], "GPU") : "",
                     format_amount(kMemory, size[kMemory]), format_amount(kTime, size[kTime]));
}

}  // namespace jobfit::campaign
