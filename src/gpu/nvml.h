#pragma once

#include <cstdint>

// The part of NVML's binary interface that jobfit calls. All of it only reads.
// tests/gpu/declarations.cc checks each line against NVIDIA's header.
namespace jobfit::gpu::nvml {

constexpr const char* kLibrary = "libnvidia-ml.so.1";

using Handle = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;

enum Return : int {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kInsufficientSize = 7,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
  kVersionMismatch = 18,
  kUnknown = 999,
};

constexpr unsigned kSmClock = 1;
constexpr unsigned kDieTemperature = 0;
constexpr unsigned kUtilisationSamples = 1;
constexpr unsigned kUnsignedValue = 1;
constexpr unsigned kUncorrectedErrors = 1;
constexpr unsigned kSinceDriverLoad = 0;
constexpr unsigned kRetiredForDoubleBit = 1;
constexpr unsigned kMigEnabled = 1;
constexpr uint64_t kXidEvents = 8;
constexpr unsigned kLongestText = 96;

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};
struct Utilisation {
  unsigned gpu;
  unsigned memory;
};
struct OldProcess {
  unsigned pid;
  uint64_t memory;
};
struct Process {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};
struct Sample {
  uint64_t microseconds;
  /// The start of a union of eight bytes.
  unsigned value;
  unsigned rest;
};
struct Event {
  Handle device;
  uint64_t type;
  uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

// clang-format off
/// X(name, parameters...). Each returns a Return.
#define JOBFIT_NVML_FUNCTIONS(X) \
  X(nvmlInit_v2, void) \
  X(nvmlDeviceGetCount_v2, unsigned*) \
  X(nvmlDeviceGetHandleByIndex_v2, unsigned, Handle*) \
  X(nvmlDeviceGetUUID, Handle, char*, unsigned) \
  X(nvmlDeviceGetName, Handle, char*, unsigned) \
  X(nvmlDeviceGetMinorNumber, Handle, unsigned*) \
  X(nvmlDeviceGetMemoryInfo, Handle, Memory*) \
  X(nvmlDeviceGetUtilizationRates, Handle, Utilisation*) \
  X(nvmlDeviceGetSamples, Handle, unsigned, uint64_t, unsigned*, unsigned*, Sample*) \
  X(nvmlDeviceGetPowerUsage, Handle, unsigned*) \
  X(nvmlDeviceGetTotalEnergyConsumption, Handle, uint64_t*) \
  X(nvmlDeviceGetEnforcedPowerLimit, Handle, unsigned*) \
  X(nvmlDeviceGetPowerManagementDefaultLimit, Handle, unsigned*) \
  X(nvmlDeviceGetClockInfo, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetMaxClockInfo, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetTemperature, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetCurrentClocksEventReasons, Handle, uint64_t*) \
  X(nvmlDeviceGetCurrentClocksThrottleReasons, Handle, uint64_t*) \
  X(nvmlDeviceGetTotalEccErrors, Handle, unsigned, unsigned, uint64_t*) \
  X(nvmlDeviceGetRetiredPages, Handle, unsigned, unsigned*, uint64_t*) \
  X(nvmlDeviceGetRetiredPagesPendingStatus, Handle, unsigned*) \
  X(nvmlDeviceGetRemappedRows, Handle, unsigned*, unsigned*, unsigned*, unsigned*) \
  X(nvmlDeviceGetComputeRunningProcesses, Handle, unsigned*, OldProcess*) \
  X(nvmlDeviceGetComputeRunningProcesses_v2, Handle, unsigned*, Process*) \
  X(nvmlDeviceGetComputeRunningProcesses_v3, Handle, unsigned*, Process*) \
  X(nvmlDeviceGetGraphicsRunningProcesses, Handle, unsigned*, OldProcess*) \
  X(nvmlDeviceGetGraphicsRunningProcesses_v2, Handle, unsigned*, Process*) \
  X(nvmlDeviceGetGraphicsRunningProcesses_v3, Handle, unsigned*, Process*) \
  X(nvmlDeviceGetMPSComputeRunningProcesses, Handle, unsigned*, OldProcess*) \
  X(nvmlDeviceGetMPSComputeRunningProcesses_v2, Handle, unsigned*, Process*) \
  X(nvmlDeviceGetMPSComputeRunningProcesses_v3, Handle, unsigned*, Process*) \
  X(nvmlDeviceGetMigMode, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetMaxMigDeviceCount, Handle, unsigned*) \
  X(nvmlDeviceGetMigDeviceHandleByIndex, Handle, unsigned, Handle*) \
  X(nvmlDeviceGetGpuInstanceId, Handle, unsigned*) \
  X(nvmlEventSetCreate, EventSet*) \
  X(nvmlDeviceRegisterEvents, Handle, uint64_t, EventSet) \
  X(nvmlEventSetWait, EventSet, Event*, unsigned) \
  X(nvmlEventSetWait_v2, EventSet, Event*, unsigned)
// clang-format on

}  // namespace jobfit::gpu::nvml
