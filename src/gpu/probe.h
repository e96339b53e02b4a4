#pragma once

#include "base/process.h"

// The process that calls NVML, since a hung driver blocks its caller where no signal reaches. It
// has a thread for each card, so one that hangs silences only itself. It ends when its link closes.
namespace jobfit::gpu {

/// The first byte of each of its messages.
enum class Message : char {
  /// The number of cards, in digits. It comes first.
  kCount = 'N',
  kReading = 'R',
  /// After either of these it exits. The second has the reason.
  kNoLibrary = 'L',
  kNoDriver = 'D',
};

struct Probe {
  /// 0 if it is no child of this process.
  pid_t pid = 0;
  File socket;
};

/// Starts this program again, whose main must begin with `become_probe_if_asked`.
Result<Probe> start_probe(Millis period);
void become_probe_if_asked(std::span<char* const> words);

/// One that is no descendant of this process, which is about to measure all that are. Call it
/// before any thread, and before adopting orphans. Nullopt if there is no NVML.
std::optional<Probe> start_detached_probe(Millis period);

}  // namespace jobfit::gpu
