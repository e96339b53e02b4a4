#include "gpu/card_reader.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::gpu {
namespace {

using State = Reading::State;

/// They keep a reading within one message.
constexpr unsigned kMostProcesses = 1024;
constexpr unsigned kMostInstances = 8;
constexpr size_t kMostXids = 64;
constexpr unsigned kMostSamples = 1024;
/// The energy counter moves about ten times a second.
constexpr Millis kShortestEnergySpan(400);
/// Memory errors are kept on the card, and are slow to ask for.
constexpr int kReadingsBetweenErrors = 10;

/// NVML marks what it does not know with all ones.
template <class Number>
std::optional<int64_t> known(Number value) {
  return value >= std::min<uint64_t>(~Number(), kMaxBytes)
             ? std::nullopt
             : std::optional(static_cast<int64_t>(value));
}

template <class Function>
Function first_of(Function preferred, Function other) {
  return preferred != nullptr ? preferred : other;
}

}  // namespace

template <class Function, class... Args>
nvml::Return CardReader::call(Function function, Args... args) {
  if (now_.state == State::kLost) {
    return nvml::kGpuIsLost;
  }
  const nvml::Return outcome = function != nullptr ? function(args...) : nvml::kFunctionNotFound;
  switch (outcome) {
    case nvml::kGpuIsLost:
      now_.state = State::kLost;
      break;
    case nvml::kSuccess:
    case nvml::kNotSupported:
    case nvml::kNoPermission:
    case nvml::kNotFound:
    case nvml::kInsufficientSize:
    case nvml::kTimeout:
    case nvml::kFunctionNotFound:
      break;
    default:
      ++now_.failures;
  }
  return outcome;
}

template <class Number, class Function, class... Args>
std::optional<int64_t> CardReader::ask(Function function, Args... args) {
  Number value = 0;
  return call(function, args..., &value) == nvml::kSuccess ? known(value) : std::nullopt;
}

template <class Entry>
bool CardReader::list(nvml::Return (*function)(nvml::Handle, unsigned*, Entry*),
                      nvml::Handle handle, bool graphics, std::vector<Process>& processes) {
  // Twice the room, since some drivers write longer entries than their header declared.
  std::vector<Entry> entries(size_t{2} * kMostProcesses);
  unsigned count = kMostProcesses;
  if (call(function, handle, &count, entries.data()) != nvml::kSuccess) {
    return false;
  }
  entries.resize(std::min(count, kMostProcesses));
  for (const Entry& entry : entries) {
    const int pid = static_cast<int>(entry.pid);
    if (std::ranges::count(processes, pid, &Process::pid) == 0) {
      processes.push_back({pid, known(entry.memory), graphics});
    }
  }
  return true;
}

Device CardReader::name(nvml::Handle handle) {
  const auto text = [&](auto function) {
    std::array<char, nvml::kLongestText + 1> buffer{};
    return call(function, handle, buffer.data(), nvml::kLongestText) == nvml::kSuccess
               ? clean_text(buffer.data())
               : "";
  };
  return {{text(nvml_.nvmlDeviceGetUUID), text(nvml_.nvmlDeviceGetName)}};
}

void CardReader::read_memory(nvml::Handle handle, Device& device) {
  if (nvml::Memory memory{};
      call(nvml_.nvmlDeviceGetMemoryInfo, handle, &memory) == nvml::kSuccess) {
    device.use[GpuMetric::kMemorySize] = known(memory.total);
  }
  std::vector<Process> processes;
  // The entries of _v3 were longer in early 535 drivers, so _v2 comes first.
  const auto add = [&](auto plain, auto second, auto third, bool graphics) {
    const auto newer = first_of(second, third);
    return newer != nullptr ? list(newer, handle, graphics, processes)
                            : list(plain, handle, graphics, processes);
  };
#define JOBFIT_VERSIONS(name) nvml_.name, nvml_.name##_v2, nvml_.name##_v3
  if (!add(JOBFIT_VERSIONS(nvmlDeviceGetComputeRunningProcesses), false)) {
    return;
  }
  add(JOBFIT_VERSIONS(nvmlDeviceGetMPSComputeRunningProcesses), false);
  add(JOBFIT_VERSIONS(nvmlDeviceGetGraphicsRunningProcesses), true);
#undef JOBFIT_VERSIONS
  device.use[GpuMetric::kProcesses] = std::ssize(processes);
  device.use[GpuMetric::kMemory] = memory_of(processes);
  device.processes = std::move(processes);
}

std::optional<int64_t> CardReader::busy() {
  std::vector<nvml::Sample> samples(kMostSamples);
  unsigned count = kMostSamples;
  unsigned type = 0;
  const uint64_t since = last_sample_;
  int64_t sum = 0;
  int64_t good = 0;
  if (call(nvml_.nvmlDeviceGetSamples, handle_, nvml::kUtilisationSamples, since, &type, &count,
           samples.data()) == nvml::kSuccess &&
      type == nvml::kUnsignedValue) {
    samples.resize(std::min(count, kMostSamples));
    for (const nvml::Sample& sample : samples) {
      if (sample.microseconds > since && sample.value <= 100) {
        last_sample_ = std::max(last_sample_, sample.microseconds);
        sum += sample.value;
        ++good;
      }
    }
  }
  // The first time, the buffer reaches back to before anyone was watching.
  if (good > 0 && since > 0) {
    return (sum + good / 2) / good;
  }
  nvml::Utilisation rates{};
  return call(nvml_.nvmlDeviceGetUtilizationRates, handle_, &rates) == nvml::kSuccess &&
                 rates.gpu <= 100
             ? known(rates.gpu)
             : std::nullopt;
}

std::optional<int64_t> CardReader::power() {
  const auto millijoules = ask<uint64_t>(nvml_.nvmlDeviceGetTotalEnergyConsumption, handle_);
  const Deadline at = Deadline::clock::now();
  const auto before = std::exchange(last_energy_, millijoules);
  const auto span = std::chrono::round<Millis>(at - std::exchange(last_energy_at_, at));
  if (before && millijoules > before && span >= kShortestEnergySpan) {
    return static_cast<int64_t>(amount(*millijoules - *before) / amount(span));
  }
  return ask<unsigned>(nvml_.nvmlDeviceGetPowerUsage, handle_);
}

void CardReader::read_card() {
  GpuUse& use = now_.card.use;
  read_memory(handle_, now_.card);
  use[GpuMetric::kBusy] = now_.mig ? std::nullopt : busy();
  use[GpuMetric::kPower] = power();
  use[GpuMetric::kPowerLimit] = ask<unsigned>(nvml_.nvmlDeviceGetEnforcedPowerLimit, handle_);
  use[GpuMetric::kClock] = ask<unsigned>(nvml_.nvmlDeviceGetClockInfo, handle_, nvml::kSmClock);
  use[GpuMetric::kTopClock] =
      ask<unsigned>(nvml_.nvmlDeviceGetMaxClockInfo, handle_, nvml::kSmClock);
  use[GpuMetric::kTemperature] =
      ask<unsigned>(nvml_.nvmlDeviceGetTemperature, handle_, nvml::kDieTemperature);
  use[GpuMetric::kThrottle] =
      ask<uint64_t>(first_of(nvml_.nvmlDeviceGetCurrentClocksEventReasons,
                             nvml_.nvmlDeviceGetCurrentClocksThrottleReasons),
                    handle_);
}

/// Into the identity, which each reading starts from.
void CardReader::read_errors() {
  Reading& kept = identity_;
  kept.default_power_limit = ask<unsigned>(nvml_.nvmlDeviceGetPowerManagementDefaultLimit, handle_);
  kept.uncorrected_errors = ask<uint64_t>(nvml_.nvmlDeviceGetTotalEccErrors, handle_,
                                          nvml::kUncorrectedErrors, nvml::kSinceDriverLoad);
  kept.retirement_pending = ask<unsigned>(nvml_.nvmlDeviceGetRetiredPagesPendingStatus, handle_);
  std::array<uint64_t, 1024> addresses{};
  auto pages = static_cast<unsigned>(addresses.size());
  kept.retired_pages = call(nvml_.nvmlDeviceGetRetiredPages, handle_, nvml::kRetiredForDoubleBit,
                            &pages, addresses.data()) == nvml::kSuccess
                           ? known(pages)
                           : std::nullopt;
  unsigned corrected = 0;
  unsigned rows = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  const bool remaps = call(nvml_.nvmlDeviceGetRemappedRows, handle_, &corrected, &rows, &pending,
                           &failed) == nvml::kSuccess;
  kept.remapped_rows = remaps ? known(rows) : std::nullopt;
  kept.remapping_pending = remaps ? known(pending) : std::nullopt;
  kept.remapping_failed = remaps ? known(failed) : std::nullopt;
}

void CardReader::read_instances() {
  const int64_t places = ask<unsigned>(nvml_.nvmlDeviceGetMaxMigDeviceCount, handle_).value_or(0);
  for (unsigned place = 0; place < std::min<int64_t>(places, kMostInstances); ++place) {
    nvml::Handle handle = nullptr;
    if (call(nvml_.nvmlDeviceGetMigDeviceHandleByIndex, handle_, place, &handle) !=
        nvml::kSuccess) {
      continue;
    }
    Device device = name(handle);
    if (device.use.model.find("MIG") == std::string::npos) {
      device.use.model = now_.card.use.model + " MIG";
    }
    device.instance = ask<unsigned>(nvml_.nvmlDeviceGetGpuInstanceId, handle);
    read_memory(handle, device);
    for (const GpuMetric metric :
         {GpuMetric::kClock, GpuMetric::kTopClock, GpuMetric::kTemperature, GpuMetric::kThrottle}) {
      device.use[metric] = now_.card.use[metric];
    }
    now_.instances.push_back(std::move(device));
  }
}

void CardReader::read_xids() {
  const auto next = first_of(nvml_.nvmlEventSetWait_v2, nvml_.nvmlEventSetWait);
  for (nvml::Event event{}; events_ != nullptr && now_.xids.size() < kMostXids &&
                            call(next, events_, &event, 0U) == nvml::kSuccess;) {
    now_.xids.push_back(known(event.data).value_or(0));
  }
}

Reading CardReader::identify() {
  now_ = {.index = index_};
  last_read_ = Deadline::clock::now();
  const nvml::Return opened = call(nvml_.nvmlDeviceGetHandleByIndex_v2, index_, &handle_);
  if (opened != nvml::kSuccess) {
    handle_ = nullptr;
    // A card that was already off the bus when NVML started gives "unknown error".
    now_.state = opened == nvml::kNoPermission ? State::kDenied : State::kLost;
    return now_;
  }
  now_.card = name(handle_);
  now_.minor = ask<unsigned>(nvml_.nvmlDeviceGetMinorNumber, handle_);
  if (events_ == nullptr && call(nvml_.nvmlEventSetCreate, &events_) == nvml::kSuccess) {
    call(nvml_.nvmlDeviceRegisterEvents, handle_, nvml::kXidEvents, events_);
  }
  identity_ = blank_of(now_, State::kRead);
  return now_;
}

Reading CardReader::read() {
  if (identity_.card.use.uuid.empty() && identify().state != State::kAwaited) {
    return now_;
  }
  now_ = identity_;
  read_xids();
  if (readings_++ % kReadingsBetweenErrors == 0 || !now_.xids.empty()) {
    read_errors();
    Reading fresh = identity_;
    std::tie(fresh.state, fresh.xids, fresh.failures) =
        std::tie(now_.state, now_.xids, now_.failures);
    now_ = std::move(fresh);
  }
  unsigned mode = 0;
  unsigned pending = 0;
  now_.mig = call(nvml_.nvmlDeviceGetMigMode, handle_, &mode, &pending) == nvml::kSuccess &&
             mode == nvml::kMigEnabled;
  read_card();
  if (now_.mig) {
    read_instances();
  }
  const Deadline at = Deadline::clock::now();
  now_.span = std::chrono::ceil<Millis>(at - std::exchange(last_read_, at));
  return now_;
}

}  // namespace jobfit::gpu
