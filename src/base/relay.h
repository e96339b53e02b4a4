#pragma once

#include "base/process.h"

// Running a command in such a way that its caller cannot tell that it is wrapped.
namespace jobfit {

struct Relay {
  /// Given to the command in place of standard input.
  std::optional<std::string_view> input;
  /// If set, each sees what passes through that stream. Otherwise the command has it directly.
  std::function<void(std::string_view)> on_output;
  std::function<void(std::string_view)> on_errors;
};

/// Keeps this process alive, and its descriptors in place, when its standard streams are closed,
/// full or broken.
void guard_standard_streams();

/// Runs the command to its end, passing on the signals that are sent to this process, and returns
/// its status as waitpid gives it. If it fails, the command was not started.
Result<int> run_relayed(Launch launch, const Relay& relay);

/// Dies of the signal that killed the command, or else returns its exit code.
int pass_on(int status);

}  // namespace jobfit
