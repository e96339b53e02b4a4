#pragma once

#include "job/gpu.h"

// One look at one card, and its form between the probe and its parent, which are one program.
namespace jobfit::gpu {

struct Process {
  int pid = 0;
  std::optional<int64_t> memory;
  /// It draws, and has no compute context.
  bool graphics = false;
};

/// A card, or a MIG instance.
struct Device {
  /// Its memory and processes are those of everyone.
  GpuUse use;
  /// Of a MIG instance: the GPU instance, by which DCGM knows it.
  std::optional<int64_t> instance;
  std::optional<std::vector<Process>> processes;
};

struct Reading {
  enum class State : uint8_t {
    /// It has been counted, and at most named.
    kAwaited,
    kRead,
    kLost,
    kHung,
    /// It is another job's, and this process may not open it.
    kDenied,
  };

  /// NVML's, which follows the PCI bus.
  int64_t index = 0;
  State state = State::kAwaited;
  /// Since the reading before, or for how long it has hung.
  Millis span{0};
  Device card;
  bool mig = false;
  std::vector<Device> instances;

  /// N in /dev/nvidiaN.
  std::optional<int64_t> minor;
  std::optional<int64_t> default_power_limit;
  /// Since the driver was loaded.
  std::optional<int64_t> uncorrected_errors;
  /// For uncorrectable errors, over the card's life: pages before Ampere, and rows from then on.
  std::optional<int64_t> retired_pages;
  std::optional<int64_t> remapped_rows;
  /// 0 or 1.
  std::optional<int64_t> retirement_pending;
  std::optional<int64_t> remapping_pending;
  std::optional<int64_t> remapping_failed;
  /// Since the reading before.
  std::vector<int64_t> xids;
  /// Calls that the card should have answered.
  int64_t failures = 0;
};

/// Unknown if that of any is.
std::optional<int64_t> memory_of(const std::vector<Process>& processes);

/// What can be given to a job: the card, or in MIG mode its instances.
std::vector<const Device*> devices_of(const Reading& reading);

/// The same card and instances, with no figures.
Reading blank_of(const Reading& reading, Reading::State state);

std::string pack(const Reading& reading);
std::optional<Reading> unpack(std::string_view bytes);

}  // namespace jobfit::gpu
