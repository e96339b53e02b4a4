#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace jobfit::insight {

/// Where findings begin. docs/reference/settings.md says what each means. Those without a unit are
/// shares.
struct Thresholds {
  double least_run_s = 10;
  double memory_used = 0.5;
  double memory_spare_bytes = 512.0 * (1 << 20);
  double time_used = 0.25;
  double time_spare_s = 1800;
  double cpu_used = 0.5;
  double idle = 0.05;
  double balance = 0.7;
  double threads_per_cpu = 1.5;
  double pressure = 0.2;
  double tiny_io_bytes = 3072;
  double tiny_io_per_s = 500;
  double gpu_used = 0.4;
  double idle_s = 1800;
  double hang_s = 600;
};

struct ThresholdName {
  /// Under [findings] in config.toml.
  std::string_view name;
  double Thresholds::*field;
  double most;
};
std::span<const ThresholdName> threshold_names();

/// The defaults, but for those given by name.
Thresholds thresholds_with(const std::map<std::string, double, std::less<>>& given);

}  // namespace jobfit::insight
