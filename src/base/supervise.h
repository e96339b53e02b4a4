#pragma once

#include <span>
#include <string>

#include "base/process.h"

// Running a command with this process's own streams, terminal and signal settings, and accounting
// for all its descendants.
namespace jobfit {

struct Ending {
  /// As waitpid gives it.
  int status = 0;
  /// Without the time for which it was suspended.
  Millis elapsed{0};
  /// Of all the descendants that have ended, and of the largest of them with its mapped files.
  Millis cpu{0};
  Bytes largest_resident;
};

/// Opens /dev/null in place of each standard stream that is closed, for this process alone.
void hold_closed_streams();

/// In this thread, and in those that it starts.
void block_all_signals();

/// Replaces this process by the command, or says why not and exits as a shell would: with 127 if
/// there is no such program, and else with 126.
[[noreturn]] void become_or_exit(const std::vector<std::string>& words);

class Supervisor {
 public:
  /// Call it before any thread. From then on every signal is blocked, and orphans are adopted.
  static Result<Supervisor> start(const std::vector<std::string>& words);

  /// False if the command could not be run. It has said why, and its status is 126 or 127.
  [[nodiscard]] bool is_running() const { return running_; }
  /// Passes signals on until the command ends. Orphans that outlive it are not waited for.
  Ending wait();

 private:
  /// True once the command has ended.
  bool reap();
  void stop_with_command();

  pid_t child_ = 0;
  bool running_ = false;
  std::chrono::steady_clock::time_point began_;
  bool is_stopped_ = false;
  /// The signal by which this process too was asked to stop, or 0.
  int stop_signal_ = 0;
  Ending ending_;
  std::chrono::microseconds cpu_{0};
};

/// The end of a process that is no child of this one.
class ProcessEnd {
 public:
  explicit ProcessEnd(pid_t process);
  /// False if it is still there after the wait.
  [[nodiscard]] bool comes_within(Millis wait) const;

 private:
  pid_t process_;
  File handle_;
};

}  // namespace jobfit
