#pragma once

#include "base/process.h"

namespace jobfit {

constexpr size_t kLongestMessage = 128 * kKiB;

/// The two ends of a connection that carries whole messages.
Result<std::pair<File, File>> socket_pair();

/// One end of such a connection, between two processes.
class Link {
 public:
  explicit Link(File socket) : socket_(std::move(socket)) {}

  /// A message is never empty. False if the other end has gone.
  bool send(std::string_view message) const;  // NOLINT(modernize-use-nodiscard)
  /// Nullopt if the other end has gone, or at the deadline.
  [[nodiscard]] std::optional<std::string> receive(Deadline deadline) const;

 private:
  File socket_;
};

/// Work that may crash or hang, in a child process that then costs its parent only a deadline.
/// The child has none of the parent's standard streams. Start it before any thread.
struct Worker {
  pid_t pid = 0;
  Link link;

  static Result<Worker> start(const std::function<void(const Link&)>& work);
};

}  // namespace jobfit
