#include "insight/thresholds.h"

#include <array>

namespace jobfit::insight {
namespace {

constexpr double kAny = 1e15;
constexpr auto kNames = std::to_array<ThresholdName>({
    {"least_run_s", &Thresholds::least_run_s, kAny},
    {"memory_used", &Thresholds::memory_used, 1},
    {"memory_spare_bytes", &Thresholds::memory_spare_bytes, kAny},
    {"time_used", &Thresholds::time_used, 1},
    {"time_spare_s", &Thresholds::time_spare_s, kAny},
    {"cpu_used", &Thresholds::cpu_used, 1},
    {"idle", &Thresholds::idle, 1},
    {"balance", &Thresholds::balance, 1},
    {"threads_per_cpu", &Thresholds::threads_per_cpu, kAny},
    {"pressure", &Thresholds::pressure, 1},
    {"tiny_io_bytes", &Thresholds::tiny_io_bytes, kAny},
    {"tiny_io_per_s", &Thresholds::tiny_io_per_s, kAny},
    {"gpu_used", &Thresholds::gpu_used, 1},
    {"idle_s", &Thresholds::idle_s, kAny},
    {"hang_s", &Thresholds::hang_s, kAny},
});

}  // namespace

std::span<const ThresholdName> threshold_names() {
  return kNames;
}

Thresholds thresholds_with(const std::map<std::string, double, std::less<>>& given) {
  Thresholds thresholds;
  for (const ThresholdName& each : kNames) {
    if (const auto value = given.find(each.name); value != given.end()) {
      thresholds.*each.field = value->second;
    }
  }
  return thresholds;
}

}  // namespace jobfit::insight
