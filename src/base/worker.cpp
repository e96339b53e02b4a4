#include "base/worker.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace jobfit {

bool Link::send(std::string_view message) const {
  return ::send(socket_.descriptor(), message.data(), message.size(), MSG_NOSIGNAL) >= 0;
}

std::optional<std::string> Link::receive(Deadline deadline) const {
  if (!wait_readable(socket_, deadline)) {
    return std::nullopt;
  }
  std::string message(128 * kKiB, '\0');
  const auto count = socket_.read(message);
  if (!count.ok() || *count == 0) {
    return std::nullopt;
  }
  message.resize(*count);
  return message;
}

Result<Worker> Worker::start(const std::function<void(const Link&)>& work) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail("cannot make a socket: {}", system_error_text());
  }
  File ours(ends[0]);
  File theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) {
    return fail("cannot start a process: {}", system_error_text());
  }
  if (pid > 0) {
    return Worker{pid, Link(std::move(ours))};
  }
  ours.close();
  // Whoever reads the parent's output must see its end, even if this process is stuck for good.
  const int nothing = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    nothing < 0 ? close(stream) : dup2(nothing, stream);
  }
  try {
    work(Link(std::move(theirs)));
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace jobfit
