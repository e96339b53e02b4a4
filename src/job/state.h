#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace jobfit {

/// Slurm's job states. Stores hold the numbers: add at the end only.
enum class State : uint8_t {
  kUnknown,
  kPending,
  kRunning,
  kSuspended,
  kCompleted,
  kFailed,
  kCancelled,
  kTimeout,
  kOutOfMemory,
  kNodeFail,
  kPreempted,
  kBootFail,
  kDeadline,
  kRequeued,
  kResizing,
  kRevoked,
};

/// Slurm's name for it: "OUT_OF_MEMORY". Empty for kUnknown.
std::string_view name_of(State state);

/// Reads a name or an abbreviation in any letter case, also as sacct decorates and cuts it:
/// "CANCELLED by 1001", "OUT_OF_ME+".
std::optional<State> parse_state(std::string_view text);

/// The attempt has not ended yet.
constexpr bool is_active(State state) {
  return state == State::kPending || state == State::kRunning || state == State::kSuspended;
}

/// The attempt ended without its result, and not at its owner's or the scheduler's wish.
constexpr bool is_failure(State state) {
  return state == State::kFailed || state == State::kTimeout || state == State::kOutOfMemory ||
         state == State::kNodeFail || state == State::kBootFail || state == State::kDeadline;
}

}  // namespace jobfit
