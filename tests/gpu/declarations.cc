// Compiles only if src/gpu/nvml.h agrees with NVIDIA's header. tests/gpu/declarations runs it.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "gpu/nvml.h"
#include "job/gpu.h"

using namespace jobfit::gpu::nvml;

/// NVIDIA's type for ours. Whole numbers and enums need only agree in size.
template <class Ours, class Theirs>
constexpr bool kAlike = [] {
  if constexpr (std::is_integral_v<Ours> || std::is_enum_v<Ours>) {
    return (std::is_integral_v<Theirs> || std::is_enum_v<Theirs>)&&sizeof(Ours) == sizeof(Theirs);
  }
  return false;
}();
template <class Ours, class Theirs>
constexpr bool kAlike<Ours*, Theirs*> = kAlike<Ours, Theirs>;
template <class... Ours, class... Theirs>
constexpr bool kAlike<Return(Ours...), nvmlReturn_t(Theirs...)> = (kAlike<Ours, Theirs> && ...);

template <>
constexpr bool kAlike<Handle, nvmlDevice_t> = true;
template <>
constexpr bool kAlike<EventSet, nvmlEventSet_t> = true;

#define STRUCT(Ours, Theirs)            \
  template <>                           \
  constexpr bool kAlike<Ours, Theirs> = \
      sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs);
#define FIELD(Ours, ours, Theirs, theirs)                           \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                kAlike<decltype(Ours::ours), decltype(Theirs().theirs)>);

STRUCT(Memory, nvmlMemory_t)
FIELD(Memory, total, nvmlMemory_t, total)
STRUCT(Utilisation, nvmlUtilization_t)
FIELD(Utilisation, gpu, nvmlUtilization_t, gpu)
STRUCT(OldProcess, nvmlProcessInfo_v1_t)
FIELD(OldProcess, pid, nvmlProcessInfo_v1_t, pid)
FIELD(OldProcess, memory, nvmlProcessInfo_v1_t, usedGpuMemory)
STRUCT(Process, nvmlProcessInfo_v2_t)
FIELD(Process, pid, nvmlProcessInfo_v2_t, pid)
FIELD(Process, memory, nvmlProcessInfo_v2_t, usedGpuMemory)
STRUCT(Sample, nvmlSample_t)
FIELD(Sample, microseconds, nvmlSample_t, timeStamp)
FIELD(Sample, value, nvmlSample_t, sampleValue.uiVal)
STRUCT(Event, nvmlEventData_t)
FIELD(Event, device, nvmlEventData_t, device)
FIELD(Event, type, nvmlEventData_t, eventType)
FIELD(Event, data, nvmlEventData_t, eventData)

#define FUNCTION(name, ...) static_assert(kAlike<Return(__VA_ARGS__), decltype(name)>, #name);
JOBFIT_NVML_FUNCTIONS(FUNCTION)
static_assert(kAlike<Return, nvmlReturn_t>);
// The comparison can fail.
static_assert(!kAlike<Return(Handle, uint64_t*), decltype(nvmlDeviceGetPowerUsage)>);
static_assert(
    !kAlike<Return(Handle, unsigned*, Process*), decltype(nvmlDeviceGetComputeRunningProcesses)>);

#define SAME(ours, theirs) \
  static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs));
SAME(kSuccess, NVML_SUCCESS)
SAME(kInvalidArgument, NVML_ERROR_INVALID_ARGUMENT)
SAME(kNotSupported, NVML_ERROR_NOT_SUPPORTED)
SAME(kNoPermission, NVML_ERROR_NO_PERMISSION)
SAME(kNotFound, NVML_ERROR_NOT_FOUND)
SAME(kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE)
SAME(kDriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED)
SAME(kTimeout, NVML_ERROR_TIMEOUT)
SAME(kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND)
SAME(kGpuIsLost, NVML_ERROR_GPU_IS_LOST)
SAME(kVersionMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH)
SAME(kUnknown, NVML_ERROR_UNKNOWN)
SAME(kSmClock, NVML_CLOCK_SM)
SAME(kDieTemperature, NVML_TEMPERATURE_GPU)
SAME(kUtilisationSamples, NVML_GPU_UTILIZATION_SAMPLES)
SAME(kUnsignedValue, NVML_VALUE_TYPE_UNSIGNED_INT)
SAME(kUncorrectedErrors, NVML_MEMORY_ERROR_TYPE_UNCORRECTED)
SAME(kSinceDriverLoad, NVML_VOLATILE_ECC)
SAME(kRetiredForDoubleBit, NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR)
SAME(kMigEnabled, NVML_DEVICE_MIG_ENABLE)
SAME(kXidEvents, nvmlEventTypeXidCriticalError)
SAME(kLongestText, NVML_DEVICE_UUID_V2_BUFFER_SIZE)
SAME(kLongestText, NVML_DEVICE_NAME_V2_BUFFER_SIZE)
SAME(jobfit::throttle::kPowerCap, nvmlClocksThrottleReasonSwPowerCap)
SAME(jobfit::throttle::kHardwareSlowdown, nvmlClocksThrottleReasonHwSlowdown)
SAME(jobfit::throttle::kSoftwareThermal, nvmlClocksThrottleReasonSwThermalSlowdown)
SAME(jobfit::throttle::kHardwareThermal, nvmlClocksThrottleReasonHwThermalSlowdown)
SAME(jobfit::throttle::kPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown)
