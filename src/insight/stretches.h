#pragma once

#include "insight/stacks.h"

// What held a rank back, when, and in which lines. docs/reference/profiles.md has the rules.
namespace jobfit::insight {

enum class Bound : uint8_t {
  kNoPython,
  kMemoryPressure,
  kGpuMemory,
  kGpuCompute,
  /// One of those two, and DCGM's figures are not there to say which.
  kGpu,
  kGil,
  kIo,
  kCompute,
  kWaiting,
};
/// Stable: "gpu_memory".
std::string_view name_of(Bound bound);
/// "waited on I/O".
std::string_view phrase_of(Bound bound);

struct Stretch {
  Instant from;
  Instant until;
  Bound bound = Bound::kWaiting;
  /// Nullopt if nothing is known of a GPU.
  std::optional<bool> gpu_idle;
  /// By Gauge.
  std::array<std::optional<double>, kGauges> levels;
  std::vector<HotLine> functions;
  std::vector<HotLine> lines;
  std::vector<HotLine> kernels;
};

struct MemoryPeak {
  Bytes bytes;
  Instant at;
  /// Those under which what it held then was gained, in bytes.
  std::vector<HotLine> functions;
};

struct GpuIdleness {
  Millis idle{0};
  Millis known{0};
  std::vector<HotLine> functions;
};

struct Account {
  std::vector<Stretch> stretches;
  std::optional<MemoryPeak> memory;
  std::optional<GpuIdleness> gpu;
};

Account account_of(const Profile& profile);

}  // namespace jobfit::insight
