#pragma once

#include "campaign/document.h"
#include "campaign/spec.h"

namespace jobfit::campaign {

/// A task whose dependencies are still names.
struct Draft {
  Task task;
  /// The name of its entry, as written.
  std::string entry;
  Texts after;
  int64_t line = 0;
  int64_t after_line = 0;
};

/// Adds the tasks that one entry of `jobs` stands for.
Status expand(const Node& entry, const std::vector<Class>& classes, const Glob& glob,
              std::vector<Draft>& drafts);

}  // namespace jobfit::campaign
