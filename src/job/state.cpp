#include "job/state.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"

namespace jobfit {
namespace {

struct StateName {
  State state;
  std::string_view name;
  std::string_view abbreviation;
};

/// A state's first row gives its name.
constexpr auto kStateNames = std::to_array<StateName>({
    {State::kCompleted, "COMPLETED", "CD"},
    {State::kFailed, "FAILED", "F"},
    {State::kCancelled, "CANCELLED", "CA"},
    {State::kTimeout, "TIMEOUT", "TO"},
    {State::kOutOfMemory, "OUT_OF_MEMORY", "OOM"},
    {State::kRunning, "RUNNING", "R"},
    {State::kPending, "PENDING", "PD"},
    {State::kSuspended, "SUSPENDED", "S"},
    {State::kNodeFail, "NODE_FAIL", "NF"},
    {State::kPreempted, "PREEMPTED", "PR"},
    {State::kBootFail, "BOOT_FAIL", "BF"},
    {State::kDeadline, "DEADLINE", "DL"},
    {State::kRequeued, "REQUEUED", "RQ"},
    {State::kResizing, "RESIZING", "RS"},
    {State::kRevoked, "REVOKED", "RV"},
    {State::kCancelled, "CANCELED", "CA"},
    {State::kRunning, "COMPLETING", "CG"},
    {State::kRunning, "CONFIGURING", "CF"},
    {State::kRunning, "SIGNALING", "SI"},
    {State::kRunning, "STAGE_OUT", "SO"},
    {State::kSuspended, "STOPPED", "ST"},
    {State::kPending, "RESV_DEL_HOLD", "RD"},
    {State::kRequeued, "REQUEUE_HOLD", "RH"},
    {State::kRequeued, "REQUEUE_FED", "RF"},
    {State::kRequeued, "SPECIAL_EXIT", "SE"},
    {State::kFailed, "LAUNCH_FAILED", "F"},
});

}  // namespace

std::string_view name_of(State state) {
  const auto* row = std::ranges::find(kStateNames, state, &StateName::state);
  return row == kStateNames.end() ? "" : row->name;
}

std::optional<State> parse_state(std::string_view text) {
  for (const auto& row : kStateNames) {
    if (text == row.name) {
      return row.state;
    }
  }
  std::string word;
  for (const char c : trim(text)) {
    word += c == ' ' ? '_' : to_upper(c);
  }
  if (word.starts_with("CANCELLED_")) {
    return State::kCancelled;
  }
  const bool cut = word.size() > 2 && word.ends_with('+');
  if (cut) {
    word.pop_back();
  }
  for (const auto& row : kStateNames) {
    if (cut ? row.name.starts_with(word) : word == row.name || word == row.abbreviation) {
      return row.state;
    }
  }
  return std::nullopt;
}

}  // namespace jobfit
