#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "job/gpu.h"

// Under which stacks the memory that a rank holds was gained. Only sizes are seen, so whose memory
// was freed is inferred: docs/reference/profiles.md has the rule.
namespace jobfit::insight {

class Growth {
 public:
  /// The caller's own numbers for frames. None stands for an unknown place.
  using Frames = std::vector<uint32_t>;
  struct Peak {
    int64_t bytes = 0;
    Instant at;
    /// The stacks that held most then, the largest first.
    std::vector<std::pair<Frames, int64_t>> held;
  };

  /// What a process held at its last `note`.
  [[nodiscard]] int64_t level_of(int pid) const;
  /// A process now holds `level` bytes. Since its last note, a thread that is now in `frames` has
  /// touched `touched` bytes for the first time.
  void note(int pid, int64_t level, int64_t touched, const Frames& frames);
  void forget_all_but(std::span<const int> pids);
  /// Call it when all the processes of one moment have been noted.
  void settle(Instant now);
  /// Nullopt unless there has been a new peak since the last call.
  std::optional<Peak> take_peak(size_t most_stacks);

 private:
  struct Rise {
    /// Shared, since each new peak copies all rises.
    std::shared_ptr<const Frames> frames;
    int64_t bytes = 0;
  };
  struct Process {
    int64_t level = 0;
    /// What is left of each, the oldest first.
    std::vector<Rise> rises;

    Rise* recent_rise_of(int64_t bytes);
    void fall(int64_t bytes);
    void rise(int64_t bytes, const Frames& frames);
  };
  static std::vector<Rise> largest(std::span<const Rise> rises, size_t most);

  std::map<int, Process> processes_;
  int64_t highest_ = 0;
  std::optional<Instant> peaked_;
  std::vector<Rise> at_peak_;
};

}  // namespace jobfit::insight
