#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/units.h"

namespace jobfit {

using Deadline = std::chrono::steady_clock::time_point;
inline Deadline deadline_in(Millis wait) {
  return std::chrono::steady_clock::now() + wait;
}

struct Pipe {
  File reader;
  File writer;

  static Result<Pipe> open();
};

/// False if the deadline came before there was something to read, or the end.
bool wait_readable(const File& file, Deadline deadline);

/// A program to start. No shell is involved.
struct Launch {
  /// The first is the program, which is looked for in PATH unless `path` is given.
  std::vector<std::string> words;
  std::string path;
  /// Changes to this process's environment; nullopt removes a variable.
  std::map<std::string, std::optional<std::string>> environment;
  /// Its standard streams, as descriptors of this process. -1 leaves one as it is here.
  int input = -1;
  int output = -1;
  int errors = -1;
};

/// The child starts with no signal blocked.
Result<pid_t> start_process(const Launch& launch);

/// Replaces this process by the program, and so returns only if that fails. It takes `words` and
/// `path` alone from the launch.
Error become(const Launch& launch);

/// Waits for a child's end, and returns its status as waitpid gives it.
int wait_for(pid_t child);
/// The same, or nullopt if it has not ended by the deadline.
std::optional<int> wait_for(pid_t child, Deadline deadline);
/// Kills a child. One that is stuck in the kernel is not waited for.
void abandon(pid_t child);

/// As a shell gives it: the exit code, or 128 and the number of the signal.
int exit_code_of(int status);

struct Captured {
  int exit_code = 0;
  /// It was killed at the deadline.
  bool timed_out = false;
  /// The start of its standard error.
  std::string errors;
};

/// Runs a program with no input, and gives `take` its output piece by piece. If `take` fails, the
/// program is killed.
Result<Captured> capture(Launch launch, Deadline deadline,
                         const std::function<Status(std::string_view)>& take);

/// The executable files of that name in PATH, in its order.
std::vector<std::string> find_in_path(std::string_view name);

}  // namespace jobfit
