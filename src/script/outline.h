#pragma once

#include "base/result.h"
#include "job/outline.h"

namespace jobfit::script {

/// A shell script, taken apart at its top-level commands.
struct Pieces {
  struct Piece {
    /// The comments before it, without directives, and the command with the end of its line.
    std::string comments;
    std::string text;
    /// It only prepares the shell, and does the same when it is run again.
    bool is_set_up = false;
  };

  std::string first_line;
  Outline outline;
  /// One for each of the outline's statements.
  std::vector<Piece> pieces;
  bool stops_at_errors = false;
  bool uses_job_name = false;
};

/// `tasks` is the number that the job has. Fails for what is not a Bourne shell's script.
Result<Pieces> take_apart(std::string_view text, int64_t tasks = 1);

}  // namespace jobfit::script
