#pragma once

#include "job/profile.h"

namespace jobfit::insight {

/// In a job that hangs, the rank that the others are waiting for.
struct OddRank {
  int64_t rank = 0;
  std::string node;
  Instant since;
  CallStack stack;
  /// False if there is neither a majority nor a collective to go by: it is then the first to stop.
  bool certain = false;
  /// The largest group that agrees.
  std::vector<int64_t> usual_ranks;
  CallStack usual_stack;
  /// Those that are in neither place.
  std::vector<int64_t> other_ranks;
};

/// Nullopt if the ranks agree, or if any has moved within `stillness`: pass 0 for a job that is
/// known to hang. Only the profiles' names and last stacks are used.
std::optional<OddRank> odd_rank_of(std::span<const Profile> profiles, Millis stillness);

}  // namespace jobfit::insight
