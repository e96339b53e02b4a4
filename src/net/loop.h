#pragma once

#include <functional>
#include <memory>

#include "base/process.h"

namespace jobfit::net {

using Task = std::function<void()>;

/// Runs tasks one at a time, on the thread that calls `run`.
class Loop {
 public:
  Loop();
  ~Loop();

  /// From any thread.
  void post(Task task);
  /// Returns after `let_end`, once nothing is awaited.
  void run();
  void let_end();

 private:
  friend class Waiter;
  struct State;
  std::unique_ptr<State> state_;
};

/// Waits on a socket that it does not own, and on the clock. It is for the loop's thread alone.
class Waiter {
 public:
  /// Throws std::runtime_error if the kernel will watch no more sockets.
  Waiter(Loop& loop, int socket);
  ~Waiter();

  /// `events` is POLLIN or POLLOUT.
  void when_ready(int events, Task task);
  /// Replaces the alarm before, unless that has already come due.
  void alarm_at(Deadline when, Task task);
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace jobfit::net
