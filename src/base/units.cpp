#include "base/units.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace jobfit {
namespace {

constexpr std::string_view kSizeSuffixes = "KMGTP";

std::optional<int64_t> parse_digits(std::string_view text) {
  const auto value = all_digits(text) ? parse_integer(text) : std::nullopt;
  return value && *value <= kMaxSeconds ? value : std::nullopt;
}

int64_t round_within(double value, int64_t most) {
  return value > 0 ? std::llround(std::min(value, static_cast<double>(most))) : 0;
}

}  // namespace

Bytes to_bytes(double count) {
  return Bytes(round_within(count, kMaxBytes));
}

Seconds to_seconds(double count) {
  return Seconds(round_within(count, kMaxSeconds));
}

std::optional<int64_t> size_multiple(char suffix) {
  const size_t place = kSizeSuffixes.find(to_upper(suffix));
  if (place == std::string_view::npos) {
    return std::nullopt;
  }
  return int64_t{1} << (10 * (place + 1));
}

Result<Bytes> parse_memory_option(std::string_view text) {
  // sbatch reads the number with strtoll, which takes a plus sign.
  const std::string_view size = text.substr(text.starts_with('+') ? 1 : 0);
  const size_t digits = std::min(size.find_first_not_of("0123456789"), size.size());
  std::string_view suffix = size.substr(digits);
  if (suffix.size() == 2 && to_upper(suffix[1]) == 'B') {
    suffix.remove_suffix(1);
  }
  const auto count = parse_digits(size.substr(0, digits));
  const auto multiple = suffix.empty() ? kMiB : size_multiple(suffix[0]);
  if (!count || !multiple || suffix.size() > 1 || *multiple > kTiB ||
      *count > kMaxBytes / *multiple) {
    return fail("{} is not a memory size: write a whole number and K, M, G or T, as in 1536M",
                quote(text));
  }
  return Bytes((*count * *multiple + kMiB - 1) / kMiB * kMiB);
}

Result<std::optional<Seconds>> parse_time_option(std::string_view text) {
  if (text == "-1" || same_letters(text, "INFINITE") || same_letters(text, "UNLIMITED")) {
    return std::nullopt;
  }
  const auto refuse = [&] {
    return fail("{} is not a time limit: write minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S",
                quote(text));
  };
  const size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const auto days = has_days ? parse_digits(text.substr(0, dash)) : 0;
  const std::string_view clock = has_days ? text.substr(dash + 1) : text;
  // sbatch takes "1-" for one day.
  const auto parts = split(has_days && clock.empty() ? "0" : clock, ':');
  if (!days || parts.size() > 3) {
    return refuse();
  }
  int64_t total = *days * 86400;
  int64_t unit = has_days || parts.size() == 3 ? 3600 : 60;
  for (const auto part : parts) {
    const auto value = parse_digits(part);
    if (!value) {
      return refuse();
    }
    total += *value * unit;
    unit /= 60;
  }
  if (total > kMaxSeconds) {
    return refuse();
  }
  return total == 0 ? std::nullopt : std::optional(Seconds((total + 59) / 60 * 60));
}

std::string format_size(Bytes size) {
  double value = amount(size) / kKiB;
  size_t place = 0;
  for (; value >= kKiB && place + 1 < kSizeSuffixes.size(); ++place) {
    value /= kKiB;
  }
  if (value >= 100) {
    return fmt::format("{:.0f}{}", value, kSizeSuffixes[place]);
  }
  return fmt::format("{:.3g}{}", value, kSizeSuffixes[place]);
}

std::string format_memory_option(Bytes size) {
  const int64_t megabytes = (size.count() + kMiB - 1) / kMiB;
  return megabytes > 0 && megabytes % kKiB == 0 ? fmt::format("{}G", megabytes / kKiB)
                                                : fmt::format("{}M", megabytes);
}

std::string format_duration(Seconds span) {
  const int64_t total = span.count();
  const auto clock =
      fmt::format("{:02}:{:02}:{:02}", total / 3600 % 24, total / 60 % 60, total % 60);
  return total >= 86400 ? fmt::format("{}-{}", total / 86400, clock) : clock;
}

std::string format_share(double share) {
  const double percent = share * 100;
  if (percent > 0 && percent < 0.095) {
    return "<0.1%";
  }
  if (std::abs(percent) >= 9.95) {
    return fmt::format("{:.0f}%", percent);
  }
  return fmt::format("{:g}%", std::round(percent * 10) / 10);
}

std::string format_number(double value) {
  if (std::abs(value) < 100) {
    return fmt::format(
        "{:g}", std::abs(value) < 1 ? std::round(value * 100) / 100 : std::round(value * 10) / 10);
  }
  std::string text = fmt::format("{:.0f}", value);
  const size_t sign = value < 0 ? 1 : 0;
  for (size_t end = text.size(); end > 3 + sign; end -= 3) {
    text.insert(end - 3, ",");
  }
  return text;
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_number(amount(count)), noun, count == 1 ? "" : "s");
}

}  // namespace jobfit
