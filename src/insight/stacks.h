#pragma once

#include "job/profile.h"

// Which stacks of a profile matter, and which of their lines to name.
namespace jobfit::insight {

/// Why a thread is asleep, the most telling first.
enum class Sleep : uint8_t {
  kOfMainThread,
  /// For a child process, which may have no stacks to speak for it.
  kMainForChild,
  kOtherForChild,
  kOfOtherThread,
  /// For other threads or a pool's workers, which are where to look.
  kMainForOthers,
  kOtherForOthers,
  /// A pool's worker with no work, or a library's own housekeeping.
  kIdle,
};
constexpr size_t kSleeps = 7;

struct HotLine {
  /// The user's own innermost frame, or the leaf if there is none.
  CodeLine line;
  /// Where most of that went, if it was further in.
  std::optional<CodeLine> leaf;
  /// Seconds or bytes, and their share of all that was weighed.
  double amount = 0;
  double share = 0;
};

/// What each stack weighs. The empty one counts in the whole, and is not named.
using Weights = std::map<StackId, double>;

class Stacks {
 public:
  /// The profile must outlive it.
  explicit Stacks(const Profile& profile);

  [[nodiscard]] Sleep sleep_of(const Where& where) const;
  /// The few heaviest, heaviest first. By function, each has the number of its heaviest line.
  [[nodiscard]] std::vector<HotLine> top_lines(const Weights& weights) const;
  [[nodiscard]] std::vector<HotLine> top_functions(const Weights& weights) const;

 private:
  struct Facts {
    /// The stack up to its innermost frame of the user's. 0 if it has none.
    StackId own = 0;
    /// What lies further in.
    bool in_pool = false;
    bool awaits_child = false;
    bool awaits_others = false;
  };
  [[nodiscard]] std::vector<HotLine> all_lines(const Weights& weights) const;

  const Profile& profile_;
  std::vector<Facts> facts_;
};

/// Without the waits of Sleep::kIdle, which would fill a flame graph.
Profile without_idle_threads(Profile profile);

}  // namespace jobfit::insight
