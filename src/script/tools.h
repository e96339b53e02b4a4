#pragma once

#include <optional>
#include <string_view>

#include "script/names.h"

namespace jobfit::script {

/// What is known of a public program, or of one of its subcommands.
struct Tool {
  enum Flag : unsigned {
    /// It uses no GPU and no other node.
    kLocal = 1,
    /// It uses one CPU unless its `threads` option is given.
    kSerial = 2 | kLocal,
    /// It writes only the files that it is told to.
    kTidy = 4,
    /// A filter that seldom decides what a job needs.
    kMinor = 8 | kSerial | kTidy,
    kSubcommands = 16,
    /// It writes files whose names add an ending to its input's.
    kAddsEnding = 32,
    kNeedsGpu = 64,
    /// It starts other jobs, and its counts of threads are theirs.
    kSubmits = 128,
  };

  /// With '|' between them.
  std::string_view names;
  unsigned flags = 0;
  /// The Role of each operand. The last goes for all that follow.
  std::string_view operands = "g";
  /// For a program that follows getopt, the letters that take a value.
  std::optional<std::string_view> valued;
  /// The spellings of the option for threads. The first names the figure.
  std::string_view threads;
  /// Options with a Role that their names do not give: "-x:x -S:o".
  std::string_view roles;
  /// For a compressor, the ending that it adds and the level that it takes by default.
  std::string_view ending;
  int level = 0;

  [[nodiscard]] bool is(Flag flag) const { return (flags & flag) == flag; }
  [[nodiscard]] std::optional<Role> role(std::string_view option) const;
};

/// By its name, or by its name and subcommand. Null if it is not in the table.
const Tool* find_tool(std::string_view name);

/// A command that does none of a job's work.
bool is_chore(std::string_view name);
/// A chore that may create files of any name.
bool fetches_files(std::string_view name);

}  // namespace jobfit::script
