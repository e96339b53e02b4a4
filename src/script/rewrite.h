#pragma once

#include <span>
#include <string>
#include <vector>

#include "script/submission.h"

namespace jobfit::script {

struct Rewritten {
  std::string text;
  /// A unified diff from the old text; empty if nothing changes.
  std::string diff;
  /// Flags that the new script cannot put in force, each with the reason.
  std::vector<std::string> warnings;
};

/// Puts `flags` ("--mem=6G") into the #SBATCH lines of the script that `submission` was resolved
/// from. An option that is there keeps its spelling, and all else keeps its bytes.
Rewritten rewrite(std::string_view text, std::string_view path, const Submission& submission,
                  std::span<const std::string> flags);

}  // namespace jobfit::script
