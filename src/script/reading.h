#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "job/traits.h"
#include "script/submission.h"

// Reading a job: its script, the source code that it runs, and the sizes of its inputs. Nothing is
// executed or imported. docs/reference/reading.md has the rules and the bounds.
namespace jobfit::script {

/// A fault found before submission. All of it is printable text without secrets.
struct Check {
  std::string id;
  /// As the user would name it.
  std::string file;
  /// From 1; 0 where the fault is on the command line or in the environment.
  int line = 0;
  std::string message;
  std::string fix;

  bool operator==(const Check&) const = default;
};

struct Reading {
  /// For an array, those of the element with the largest input.
  Traits traits;
  /// An array's elements that were read, by index: at most 1,000, spread over the range. Empty if
  /// they do not differ.
  std::vector<Element> elements;
  std::vector<Check> checks;
  /// A few short sentences on what could not be read. They may name paths: show them locally only.
  std::vector<std::string> gaps;
};

/// What sbatch would submit from the current folder. `job` is null for a heterogeneous job and
/// where `resolve` failed, and then there are only the checks of the text. All files are read in a
/// Worker, which has `patience` to finish: call this before any thread exists.
Reading read_submission(const CommandLine& command_line, std::string_view text,
                        const Submission* job, const Environment& environment, Millis patience);

/// The same for a command that is about to start, with no checks.
Reading read_command(std::span<const std::string> words, const Environment& environment,
                     Millis patience);

/// What the text alone says. It touches no file, does not fork, and any thread may call it.
/// `submit_line` is sacct's ("sbatch -c 4 job.sh a b") and may be empty; so may `script`, if the
/// line has --wrap.
Traits read_stored(std::string_view script, std::string_view submit_line,
                   std::optional<int64_t> array_index);

/// The checks and the gaps that the text alone shows, within the same limits. `job` is null for a
/// heterogeneous job.
Reading read_text(const CommandLine& command_line, std::string_view text, const Submission* job);

}  // namespace jobfit::script
