// A libnvidia-ml.so.1 that answers from the text file named by $FAKE_NVML. The file is read for
// each call, so a test may replace it (by rename) at any time. With no file, the driver is not
// loaded. Built with OLD_DRIVER, it has only the functions of about 2017.
//
// Each line is a word and then KEY=VALUE pairs. In a name, '_' stands for a space. A key that is
// left out is "not supported". A number may be "error", or "@FILE" for the number in that file.
//
//   driver hang=1             nvmlInit does not return while this is there
//   card uuid=GPU-a name=NVIDIA_A100 minor=0 memory=BYTES
//        busy=PERCENT samples=P,P,...   now; and what the sample buffer has for each call
//        power=MW drawn=MW    the power sensor; and the rate at which the energy counter runs
//        limit=MW default_limit=MW clock=MHZ top_clock=MHZ temperature=C throttle=BITS
//        ecc=N retired=N retire_pending=0|1 remapped=N remap_pending=0|1 remap_failed=0|1
//        lost=1 hang=1        every call says that it is lost; or blocks while this is there
//        file=PATH            it exists only for those who can open this, as under ConstrainDevices
//   mig uuid=MIG-a name=... instance=ID memory=BYTES file=PATH     of the card above
//   process pid=N memory=BYTES kind=graphics|mps      on the card or instance above, while its pid
//                             is known; with no memory, that is "not available"
//   xid number=N              on the card above; each line is delivered once
//
// If the file $FAKE_NVML.reads exists, it gains a byte whenever a compute process is listed.

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "gpu/nvml.h"

using namespace jobfit::gpu::nvml;

namespace jobfit::gpu::nvml {
struct OpaqueDevice {
  std::string uuid;
};
struct OpaqueEventSet {
  Handle device = nullptr;
  size_t delivered = 0;
};
}  // namespace jobfit::gpu::nvml

namespace {

struct Line {
  std::string word;
  std::map<std::string, std::string> keys;
  /// The places of the card, and of the card or instance, that it is or belongs to.
  size_t card = 0;
  size_t device = 0;

  [[nodiscard]] std::string text(const std::string& key) const {
    return keys.contains(key) ? keys.at(key) : "";
  }
  [[nodiscard]] std::optional<uint64_t> number(const std::string& key) const {
    const std::string value = text(key);
    uint64_t number = 0;
    const bool found = value.starts_with('@') ? !!(std::ifstream(value.substr(1)) >> number)
                                              : !!(std::istringstream(value) >> number);
    return found ? std::optional(number) : std::nullopt;
  }
  [[nodiscard]] bool is_visible() const {
    // The lab's device files have no driver, so even one that is allowed does not open.
    const int file = keys.contains("file") ? open(text("file").c_str(), O_RDONLY) : -2;
    return file >= 0 ? close(file) == 0 : file == -2 || errno != EPERM;
  }
};
using Lines = std::vector<Line>;

std::string script_path() {
  const char* path = std::getenv("FAKE_NVML");
  return path != nullptr ? path : "";
}

Lines script() {
  Lines lines;
  std::ifstream file(script_path());
  size_t card = 0;
  size_t device = 0;
  for (std::string text; std::getline(file, text);) {
    Line line;
    std::istringstream words(text);
    words >> line.word;
    for (std::string pair; words >> pair;) {
      line.keys[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
    }
    line.card = card = line.word == "card" ? lines.size() : card;
    line.device = device = line.word == "card" || line.word == "mig" ? lines.size() : device;
    lines.push_back(line);
  }
  return lines;
}

/// Those of one word that this process may see, in one place if that is given.
Lines lines_of(const Lines& lines, const std::string& word, size_t Line::*place = nullptr,
               size_t at = 0) {
  Lines found;
  for (const Line& line : lines) {
    if (line.word == word && (place == nullptr || line.*place == at) && line.is_visible()) {
      found.push_back(line);
    }
  }
  return found;
}

/// Calls `answer` with the device's line, and all the lines.
template <class Answer>
Return about(Handle handle, Answer answer) {
  for (;; usleep(20'000)) {
    const Lines lines = script();
    const Line* found = nullptr;
    for (const Line& line : lines) {
      found = line.text("uuid") == handle->uuid ? &line : found;
    }
    if (found == nullptr || lines[found->card].number("lost") == 1) {
      return kGpuIsLost;
    }
    if (lines[found->card].number("hang") != 1) {
      return answer(*found, lines);
    }
  }
}

template <class Number>
Return give(Handle handle, const std::string& key, Number* into) {
  return about(handle, [&](const Line& line, const Lines&) {
    *into = static_cast<Number>(line.number(key).value_or(0));
    return line.number(key) ? kSuccess : line.keys.contains(key) ? kUnknown : kNotSupported;
  });
}

Return give_text(Handle handle, const std::string& key, char* into, unsigned size) {
  return about(handle, [&](const Line& line, const Lines&) {
    std::string text = line.text(key);
    for (char& letter : text) {
      letter = letter == '_' ? ' ' : letter;
    }
    std::snprintf(into, size, "%s", text.c_str());
    return text.size() < size ? kSuccess : kInsufficientSize;
  });
}

Return give_handle(const Lines& devices, unsigned index, Handle* handle) {
  if (index >= devices.size()) {
    return kNotFound;
  }
  thread_local std::map<std::string, OpaqueDevice> handles;
  const std::string uuid = devices[index].text("uuid");
  *handle = &handles.try_emplace(uuid, OpaqueDevice{uuid}).first->second;
  return devices[index].number("lost") == 1 ? kUnknown : kSuccess;
}

template <class Entry>
Return give_processes(Handle handle, const std::string& kind, unsigned* count, Entry* entries) {
  return about(handle, [&](const Line& line, const Lines& lines) {
    const unsigned room = *count;
    *count = 0;
    for (const Line& process : lines_of(
             lines, "process", line.word == "card" ? &Line::card : &Line::device, line.device)) {
      const auto pid = process.number("pid");
      if (pid && process.text("kind") == kind && (*count)++ < room) {
        entries[*count - 1] = {static_cast<unsigned>(*pid),
                               process.number("memory").value_or(UINT64_MAX)};
      }
    }
    if (const std::string reads = script_path() + ".reads";
        *count > 0 && kind.empty() && access(reads.c_str(), W_OK) == 0) {
      std::ofstream(reads, std::ios::app) << '.';
    }
    return *count > room ? kInsufficientSize : kSuccess;
  });
}

Return next_event(EventSet set, Event* event) {
  return about(set->device, [&](const Line& line, const Lines& lines) {
    const Lines xids = lines_of(lines, "xid", &Line::card, line.card);
    if (set->delivered >= xids.size()) {
      return kTimeout;
    }
    *event = {set->device, kXidEvents, xids[set->delivered++].number("number").value_or(0)};
    return kSuccess;
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these declare
#define FIGURE(function, Number, key)            \
  Return function(Handle handle, Number* into) { \
    return give(handle, key, into);              \
  }
#define CHOSEN_FIGURE(function, choice, key)                             \
  Return function(Handle handle, unsigned which, unsigned* into) {       \
    return which == choice ? give(handle, key, into) : kInvalidArgument; \
  }
#define PROCESSES(function, Entry, kind)                            \
  Return function(Handle handle, unsigned* count, Entry* entries) { \
    return give_processes(handle, kind, count, entries);            \
  }
#define DECLARE(name, ...) Return name(__VA_ARGS__);
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
JOBFIT_NVML_FUNCTIONS(DECLARE)

Return nvmlInit_v2() {
  while (!lines_of(script(), "driver").empty()) {
    usleep(20'000);
  }
  return access(script_path().c_str(), R_OK) == 0 ? kSuccess : kDriverNotLoaded;
}
Return nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(lines_of(script(), "card").size());
  return kSuccess;
}
Return nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  return give_handle(lines_of(script(), "card"), index, handle);
}
Return nvmlDeviceGetUUID(Handle handle, char* into, unsigned size) {
  return give_text(handle, "uuid", into, size);
}
Return nvmlDeviceGetName(Handle handle, char* into, unsigned size) {
  return give_text(handle, "name", into, size);
}
Return nvmlDeviceGetMemoryInfo(Handle handle, Memory* memory) {
  return give(handle, "memory", &memory->total);
}
Return nvmlDeviceGetUtilizationRates(Handle handle, Utilisation* rates) {
  return give(handle, "busy", &rates->gpu);
}
Return nvmlDeviceGetTotalEccErrors(Handle handle, unsigned kind, unsigned since, uint64_t* into) {
  return kind == kUncorrectedErrors && since == kSinceDriverLoad ? give(handle, "ecc", into)
                                                                 : kInvalidArgument;
}
Return nvmlDeviceGetRetiredPages(Handle handle, unsigned /*cause*/, unsigned* count,
                                 uint64_t* /*addresses*/) {
  return give(handle, "retired", count);
}
Return nvmlEventSetCreate(EventSet* set) {
  thread_local OpaqueEventSet only;
  *set = &only;
  return kSuccess;
}
Return nvmlDeviceRegisterEvents(Handle handle, uint64_t types, EventSet set) {
  set->device = handle;
  return types == kXidEvents ? kSuccess : kNotSupported;
}
FIGURE(nvmlDeviceGetMinorNumber, unsigned, "minor")
FIGURE(nvmlDeviceGetPowerUsage, unsigned, "power")
FIGURE(nvmlDeviceGetEnforcedPowerLimit, unsigned, "limit")
FIGURE(nvmlDeviceGetPowerManagementDefaultLimit, unsigned, "default_limit")
FIGURE(nvmlDeviceGetRetiredPagesPendingStatus, unsigned, "retire_pending")
CHOSEN_FIGURE(nvmlDeviceGetClockInfo, kSmClock, "clock")
CHOSEN_FIGURE(nvmlDeviceGetMaxClockInfo, kSmClock, "top_clock")
CHOSEN_FIGURE(nvmlDeviceGetTemperature, kDieTemperature, "temperature")
PROCESSES(nvmlDeviceGetComputeRunningProcesses, OldProcess, "")
PROCESSES(nvmlDeviceGetGraphicsRunningProcesses, OldProcess, "graphics")

#ifdef OLD_DRIVER
FIGURE(nvmlDeviceGetCurrentClocksThrottleReasons, uint64_t, "throttle")
Return nvmlEventSetWait(EventSet set, Event* event, unsigned /*wait*/) {
  return next_event(set, event);
}
#else
FIGURE(nvmlDeviceGetCurrentClocksEventReasons, uint64_t, "throttle")
FIGURE(nvmlDeviceGetGpuInstanceId, unsigned, "instance")
PROCESSES(nvmlDeviceGetComputeRunningProcesses_v2, Process, "")
PROCESSES(nvmlDeviceGetGraphicsRunningProcesses_v3, Process, "graphics")
PROCESSES(nvmlDeviceGetMPSComputeRunningProcesses_v3, Process, "mps")
Return nvmlEventSetWait_v2(EventSet set, Event* event, unsigned /*wait*/) {
  return next_event(set, event);
}
Return nvmlDeviceGetSamples(Handle handle, unsigned /*kind*/, uint64_t since, unsigned* type,
                            unsigned* count, Sample* samples) {
  return about(handle, [&](const Line& line, const Lines&) {
    std::istringstream values(line.text("samples"));
    *type = kUnsignedValue;
    *count = 0;
    for (unsigned value = 0; values >> value; values.ignore()) {
      samples[*count] = {since + *count + 1, value};
      ++*count;
    }
    return *count > 0 ? kSuccess : kNotFound;
  });
}
Return nvmlDeviceGetTotalEnergyConsumption(Handle handle, uint64_t* millijoules) {
  const Return outcome = give(handle, "drawn", millijoules);
  *millijoules =
      *millijoules *
      (std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1)) / 1000;
  return outcome;
}
Return nvmlDeviceGetRemappedRows(Handle handle, unsigned* /*corrected*/, unsigned* rows,
                                 unsigned* pending, unsigned* failed) {
  give(handle, "remap_pending", pending);
  give(handle, "remap_failed", failed);
  return give(handle, "remapped", rows);
}
Return nvmlDeviceGetMigMode(Handle handle, unsigned* mode, unsigned* pending) {
  return about(handle, [&](const Line& line, const Lines& lines) {
    *mode = *pending = lines_of(lines, "mig", &Line::card, line.card).empty() ? 0 : kMigEnabled;
    return kSuccess;
  });
}
Return nvmlDeviceGetMaxMigDeviceCount(Handle /*handle*/, unsigned* count) {
  *count = 7;
  return kSuccess;
}
Return nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned index, Handle* instance) {
  return about(handle, [&](const Line& line, const Lines& lines) {
    return give_handle(lines_of(lines, "mig", &Line::card, line.card), index, instance);
  });
}
#endif
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
