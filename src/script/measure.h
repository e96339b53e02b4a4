#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// Making a batch script start `jobfit run --attach` beside itself. The script stays the job's own
// process, with its line numbers, so that signals, exit code and output are as before, and it runs
// on whatever becomes of jobfit.
namespace jobfit::script {

struct Watcher {
  /// The path of jobfit.
  std::string program;
  /// XDG_DATA_HOME as it is for the submitter, which the job may not inherit. May be empty.
  std::string data_home;
};

/// For the text of --wrap.
Result<std::string> measured_commands(std::string_view commands, const Watcher& watcher);

Result<std::string> measured_script(std::string_view text, const Watcher& watcher);

/// A shell script as it was before it was made to start the watcher.
std::string without_watcher(std::string_view text);

/// The copy of a script that is submitted lies at its original's full path below this, within a
/// temporary folder. Slurm's record of the submit line thus still leads to the original.
constexpr std::string_view kCopyFolder = "/jobfit-measured";

/// A submit line as it was before the copy, or the second --wrap, went into it.
std::string line_without_watcher(std::string_view line);

}  // namespace jobfit::script
