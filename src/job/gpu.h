#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

// GPUs as a node sees them. A MIG instance counts as a GPU of its own.
namespace jobfit {

using Instant = std::chrono::sys_time<Millis>;

/// Spools, the wire and stores hold the numbers: add at the end only. None is a counter. Shares are
/// in percent. Shares, power and rates are means since the sample before.
enum class GpuMetric : uint8_t {
  /// The share of time in which any kernel ran.
  kBusy,
  /// Bytes: the most that the job held since the sample before, and all that the GPU has.
  kMemory,
  kMemorySize,
  /// How many of the job's processes have it open.
  kProcesses,
  /// Milliwatts. A MIG instance has neither, since they are its whole card's.
  kPower,
  kPowerLimit,
  /// The SMs' clock in MHz, now and at its highest.
  kClock,
  kTopClock,
  /// Degrees Celsius.
  kTemperature,
  /// The bits of `throttle`, below.
  kThrottle,
  /// From DCGM: the shares of SMs, of tensor cores and of memory bandwidth in use.
  kSmActive,
  kTensorActive,
  kMemoryActive,
  /// From DCGM: bytes a second, both ways together.
  kPcie,
  kNvlink,
};
constexpr size_t kGpuMetrics = 15;

/// Why a clock is held down. They are NVML's own bits, of which others may be set too.
namespace throttle {
constexpr int64_t kPowerCap = 0x4;
constexpr int64_t kHardwareSlowdown = 0x8;
constexpr int64_t kSoftwareThermal = 0x20;
constexpr int64_t kHardwareThermal = 0x40;
constexpr int64_t kPowerBrake = 0x80;
}  // namespace throttle

/// One GPU that a job holds, at one sample, whether or not it has a process there.
struct GpuUse {
  /// "GPU-..." or "MIG-...".
  std::string uuid;
  /// The driver's name: "NVIDIA A100-SXM4-40GB", or "NVIDIA A100-SXM4-40GB MIG 2g.10gb".
  std::string model;
  /// By GpuMetric. Nullopt where it could not be read.
  std::array<std::optional<int64_t>, kGpuMetrics> values;

  std::optional<int64_t>& operator[](GpuMetric metric) {
    return values[static_cast<size_t>(metric)];
  }
  const std::optional<int64_t>& operator[](GpuMetric metric) const {
    return values[static_cast<size_t>(metric)];
  }
  bool operator==(const GpuUse&) const = default;
};

/// A sign that a card is sick.
struct GpuFlag {
  /// Stable: "xid", "ecc", "thermal_throttle", "power_throttle", "lost", "hung" or "straggler".
  std::string kind;
  /// For people, in at most kLongestEvidence bytes. It names no user.
  std::string evidence;
  /// When it was first and last seen to hold.
  Instant first;
  Instant last;

  bool operator==(const GpuFlag&) const = default;
};
constexpr size_t kLongestEvidence = 1000;
/// A flag is active until this long after it last held.
constexpr Seconds kFlagLife(86400);

/// One physical card of a node, whoever holds it.
struct Card {
  /// Where the driver does not answer and no UUID was ever read, the PCI address or "unknown".
  std::string uuid;
  std::string model;
  /// As nvidia-smi numbers it.
  std::optional<int64_t> index;
  std::optional<Bytes> memory;
  /// When this was so.
  Instant at;
  /// At most one of each kind.
  std::vector<GpuFlag> flags;

  bool operator==(const Card&) const = default;
};

}  // namespace jobfit
