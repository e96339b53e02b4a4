#include "base/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace jobfit {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    sigaddset(&set, signal);
  }
  return set;
}

/// Turns signals into something to read, for as long as it lives.
class Signals {
 public:
  Signals() {
    const sigset_t caught = set_of(
        {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGURG});
    pthread_sigmask(SIG_BLOCK, &caught, &before_);
    file = File(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
  }
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  void forward_to(pid_t child) const {
    signalfd_siginfo signal{};
    while (read(file.descriptor(), &signal, sizeof signal) == sizeof signal) {
      // The terminal's signals come from the kernel, and have reached the command already.
      if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL) {
        kill(child, static_cast<int>(signal.ssi_signo));
      }
    }
  }

  File file;

 private:
  sigset_t before_{};
};

/// One of the command's output streams, on its way to ours.
struct Tap {
  int stream = 0;
  std::function<void(std::string_view)> observe;
  Pipe pipe;

  void drain() {
    std::array<char, 16384> buffer{};
    ssize_t count = 0;
    while (pipe.reader.is_open() &&
           (count = read(pipe.reader.descriptor(), buffer.data(), buffer.size())) > 0) {
      const std::string_view piece(buffer.data(), count);
      // The command has done its work by now, so a failure to show it must not end this process.
      [[maybe_unused]] const Status shown = File(dup(stream)).write(piece);
      observe(piece);
    }
    if (count == 0) {
      pipe.reader.close();
    }
  }
};

void feed(File& pipe, std::string_view& rest) {
  const ssize_t count = pipe.is_open() ? write(pipe.descriptor(), rest.data(), rest.size()) : 0;
  rest.remove_prefix(std::max<ssize_t>(count, 0));
  if (rest.empty() || (count < 0 && errno != EAGAIN)) {
    pipe.close();
  }
}

}  // namespace

void guard_standard_streams() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);
    }
  }
  const sigset_t faults = set_of({SIGPIPE, SIGXFSZ});
  pthread_sigmask(SIG_BLOCK, &faults, nullptr);
  // If it is ignored, children leave no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
}

Result<int> run_relayed(Launch launch, const Relay& relay) {
  const Signals signals;
  if (!signals.file.is_open()) {
    return fail("cannot watch for signals: {}", system_error_text());
  }
  Pipe input;
  if (relay.input) {
    TRY_ASSIGN(input, Pipe::open());
    fcntl(input.writer.descriptor(), F_SETFL, O_NONBLOCK);
    launch.input = input.reader.descriptor();
  }
  std::array taps = {Tap{STDOUT_FILENO, relay.on_output}, Tap{STDERR_FILENO, relay.on_errors}};
  for (Tap& tap : taps) {
    if (tap.observe) {
      TRY_ASSIGN(tap.pipe, Pipe::open());
      fcntl(tap.pipe.reader.descriptor(), F_SETFL, O_NONBLOCK);
      (tap.stream == STDOUT_FILENO ? launch.output : launch.errors) = tap.pipe.writer.descriptor();
    }
  }
  TRY_ASSIGN(const pid_t child, start_process(launch));
  input.reader.close();
  for (Tap& tap : taps) {
    tap.pipe.writer.close();
  }
  std::string_view unsent = relay.input.value_or("");
  for (int status = 0;;) {
    signals.forward_to(child);
    feed(input.writer, unsent);
    const bool ended = waitpid(child, &status, WNOHANG) != 0;
    for (Tap& tap : taps) {
      tap.drain();
    }
    if (ended) {
      return status;
    }
    std::array<pollfd, 4> watched = {{{signals.file.descriptor(), POLLIN},
                                      {input.writer.descriptor(), POLLOUT},
                                      {taps[0].pipe.reader.descriptor(), POLLIN},
                                      {taps[1].pipe.reader.descriptor(), POLLIN}}};
    poll(watched.data(), watched.size(), -1);
  }
}

int pass_on(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(WTERMSIG(status), SIG_DFL);
    const sigset_t fatal = set_of({WTERMSIG(status)});
    pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
    raise(WTERMSIG(status));
  }
  return exit_code_of(status);
}

}  // namespace jobfit
