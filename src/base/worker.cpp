#include "base/worker.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace jobfit {

Result<std::pair<File, File>> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail("cannot make a socket: {}", system_error_text());
  }
  return std::pair(File(ends[0]), File(ends[1]));
}

bool Link::send(std::string_view message) const {
  return ::send(socket_.descriptor(), message.data(), message.size(), MSG_NOSIGNAL) >= 0;
}

std::optional<std::string> Link::receive(Deadline deadline) const {
  if (!wait_readable(socket_, deadline)) {
    return std::nullopt;
  }
  std::string message(kLongestMessage, '\0');
  const auto count = socket_.read(message);
  if (!count.ok() || *count == 0) {
    return std::nullopt;
  }
  message.resize(*count);
  return message;
}

Result<Worker> Worker::start(const std::function<void(const Link&)>& work) {
  TRY_ASSIGN(auto ends, socket_pair());
  auto& [ours, theirs] = ends;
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
