#include "insight/pod_settings.h"

#include <cmath>

#include "base/units.h"

namespace jobfit::insight {
namespace {

/// A figure that is a multiple but for a rounding error stays as it is.
int64_t round_up(double value, double step) {
  return std::llround(std::fmax(std::ceil(value / step - 1e-9), 1) * step);
}

}  // namespace

std::string memory_quantity(double bytes) {
  const int64_t mebibytes = round_up(bytes / kMiB, bytes > 2.0 * kGiB ? 256 : 16);
  return mebibytes % 1024 == 0 ? fmt::format("{}Gi", mebibytes / 1024)
                               : fmt::format("{}Mi", mebibytes);
}

std::string cpu_quantity(double cpus) {
  const int64_t millis = round_up(cpus * 1000, cpus > 0.5 ? 100 : 10);
  return millis % 1000 == 0 ? std::to_string(millis / 1000) : fmt::format("{}m", millis);
}

std::string memory_setting(std::string_view part, double bytes) {
  return fmt::format("{}.memory={}", part, memory_quantity(bytes));
}

std::string cpu_setting(std::string_view part, double cpus) {
  return fmt::format("{}.cpu={}", part, cpu_quantity(cpus));
}

}  // namespace jobfit::insight
