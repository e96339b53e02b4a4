#pragma once

#include <array>
#include <set>
#include <unordered_map>
#include <vector>

#include "predict/run.h"

namespace jobfit::predict {

/// How many finished jobs of each circle, and how many active ones, advice looks at. These bound
/// its cost, however long the history is.
constexpr std::array<size_t, kCircles> kFinishedWindow = {64, 256, 128};
constexpr size_t kActiveWindow = 32;
constexpr size_t kProgramWindow = 200;

using Runs = std::vector<const Run*>;

/// All that advice for one job may know of other jobs.
struct Neighbours {
  /// For each circle, the last to end first.
  std::array<Runs, kCircles> finished;
  /// For each circle, the first submitted first. Only `ask` and a past `start` may be read.
  std::array<Runs, kCircles> active;
  /// Everyone's finished runs of the same programs, the last to end first. Nothing of them but
  /// numbers may be shown.
  Runs same_programs;

  [[nodiscard]] const Runs& finished_in(Circle circle) const { return finished[index_of(circle)]; }
};

/// Goes through a history in the order of submission, and shows what was known at each. The runs
/// lie in one array, sorted by submit time, that outlives this.
class Timeline {
 public:
  /// Moves to the moment `at`, and returns the jobs that ended before it and since the last move.
  Runs advance(double at);
  [[nodiscard]] Neighbours around(const Ask& ask) const;
  /// Call for each run in turn, once it has been advised.
  void submit(const Run& run);

 private:
  struct Members {
    Runs finished;
    std::set<const Run*> active;
  };

  std::array<std::unordered_map<uint64_t, Members>, kCircles> circles_;
  std::unordered_map<uint64_t, Runs> programs_;
  /// Jobs submitted and not yet seen to end, by end.
  std::set<std::pair<double, const Run*>> ending_;
};

}  // namespace jobfit::predict
