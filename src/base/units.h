#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace jobfit {

using Seconds = std::chrono::seconds;
using Millis = std::chrono::milliseconds;
using Time = std::chrono::sys_seconds;

class Bytes {
 public:
  constexpr Bytes() = default;
  constexpr explicit Bytes(int64_t count) : count_(count) {}
  [[nodiscard]] constexpr int64_t count() const { return count_; }
  auto operator<=>(const Bytes&) const = default;

 private:
  int64_t count_ = 0;
};

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * kKiB;
constexpr int64_t kGiB = kMiB * kKiB;
constexpr int64_t kTiB = kGiB * kKiB;

/// Figures above these are refused as input, which keeps sums and products clear of overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 60;
constexpr int64_t kMaxSeconds = int64_t{1} << 42;
constexpr int64_t kMaxCount = int64_t{1} << 30;

/// A size or a duration as a plain number of bytes or seconds, for arithmetic.
constexpr double amount(Bytes size) {
  return static_cast<double>(size.count());
}
constexpr double amount(Seconds span) {
  return static_cast<double>(span.count());
}
constexpr double amount(Millis span) {
  return static_cast<double>(span.count()) / 1000;
}
constexpr double amount(Time time) {
  return amount(time.time_since_epoch());
}
constexpr double amount(int64_t count) {
  return static_cast<double>(count);
}
template <class T>
constexpr std::optional<double> amount(const std::optional<T>& value) {
  return value ? std::optional(amount(*value)) : std::nullopt;
}

/// The nearest whole number of bytes, held within 0 and kMaxBytes.
Bytes to_bytes(double count);
/// The nearest whole number of seconds, held within 0 and kMaxSeconds.
Seconds to_seconds(double count);

/// The binary multiple that a size's suffix (K, M, G, T or P, in either case) stands for.
std::optional<int64_t> size_multiple(char suffix);

/// Reads a size as sbatch's --mem does: a whole number, of megabytes unless it has a suffix.
Result<Bytes> parse_memory_option(std::string_view text);

/// Reads a limit as sbatch's --time does: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to a
/// minute. No limit (0, -1, INFINITE, UNLIMITED) is nullopt.
Result<std::optional<Seconds>> parse_time_option(std::string_view text);

/// For people, to about three digits: "364K", "1.5G".
std::string format_size(Bytes size);
/// For sbatch, rounded up to a megabyte and otherwise exact: "1536M", "6G".
std::string format_memory_option(Bytes size);
/// "01:30:00" or "1-04:00:00".
std::string format_duration(Seconds span);
/// "2%", "0.4%" or "<0.1%" for a share of 1.
std::string format_share(double share);
/// "1,234,567" or, below 100, "12.3".
std::string format_number(double value);
/// "1 job", "1,200 jobs".
std::string count_of(int64_t count, std::string_view noun);

}  // namespace jobfit
