#pragma once

#include "insight/timeline.h"

namespace jobfit::insight {

/// A place between two statements of a script, and when the job passed it.
struct Cut {
  /// The statement that follows it.
  size_t statement = 0;
  /// The job passed it somewhere in here.
  Span when;
  /// The programs' names did not tell, so commands and phases were paired in their order.
  bool by_order = false;
};

/// Each place that has work on both sides, in order, unless the timeline contradicts it.
std::vector<Cut> find_cuts(const Timeline& timeline, std::span<const Statement> statements);

}  // namespace jobfit::insight
