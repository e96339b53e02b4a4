#include "base/supervise.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/exec.h"

namespace jobfit {
namespace {

using Clock = std::chrono::steady_clock;

sigset_t all_signals() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

std::chrono::microseconds span_of(const timeval& time) {
  return Seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

/// The terminal's signals go to the whole process group, so the command has them already. A
/// hang-up goes to the session's leader alone. What this process causes itself is its own affair.
bool is_for_command(const siginfo_t& signal) {
  if (signal.si_code == SI_KERNEL) {
    return (signal.si_signo == SIGHUP || signal.si_signo == SIGCONT) && getsid(0) == getpid();
  }
  return signal.si_code <= 0 && signal.si_pid != getpid();
}

[[noreturn]] void exec_or_exit(const std::vector<std::string>& words, const File& report) {
  execvp(words.front().c_str(), pointers_to(words).data());
  const bool absent = errno == ENOENT;
  const std::string line = fmt::format("jobfit: {}\n", cannot_run(words.front()).message);
  std::ignore = report.write("!");
  std::fputs(line.c_str(), stderr);
  _exit(absent ? 127 : 126);
}

}  // namespace

void hold_closed_streams() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR | O_CLOEXEC);
    }
  }
}

void block_all_signals() {
  const sigset_t all = all_signals();
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

void become_or_exit(const std::vector<std::string>& words) {
  exec_or_exit(words, File());
}

Result<Supervisor> Supervisor::start(const std::vector<std::string>& words) {
  TRY_ASSIGN(Pipe report, Pipe::open());
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  block_all_signals();
  // If it is ignored, children leave no status to wait for.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Supervisor supervisor;
  supervisor.began_ = Clock::now();
  // After posix_spawn, the kernel would count all of this program in the command's peak.
  supervisor.child_ = fork();
  if (supervisor.child_ <= 0) {
    const Error error = fail("cannot start a process: {}", system_error_text());
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    std::signal(SIGCHLD, on_child);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    if (supervisor.child_ < 0) {
      return error;
    }
    exec_or_exit(words, report.writer);
  }
  report.writer.close();
  std::array<char, 1> mark{};
  const auto count = report.reader.read(mark);
  supervisor.running_ = !count.ok() || *count == 0;
  return supervisor;
}

bool Supervisor::reap() {
  bool ended = false;
  int status = 0;
  rusage use{};
  for (pid_t child = 0; (child = wait4(-1, &status, WNOHANG | WUNTRACED | WCONTINUED, &use)) > 0;) {
    if (WIFSTOPPED(status) || WIFCONTINUED(status)) {
      is_stopped_ = child == child_ ? WIFSTOPPED(status) : is_stopped_;
      continue;
    }
    cpu_ += span_of(use.ru_utime) + span_of(use.ru_stime);
    ending_.largest_resident = std::max(ending_.largest_resident, Bytes(use.ru_maxrss * kKiB));
    if (child == child_) {
      ending_.status = status;
      ended = true;
    }
  }
  return ended;
}

/// A shell waits for this process, and so must see it stop when the command does, and only then.
void Supervisor::stop_with_command() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, stop_signal_);
  sigset_t pending;
  sigpending(&pending);
  const auto stopped_at = Clock::now();
  if (sigismember(&pending, SIGCONT) == 0) {
    raise(stop_signal_);
    pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  }
  began_ += Clock::now() - stopped_at;
  stop_signal_ = 0;
}

Ending Supervisor::wait() {
  const sigset_t all = all_signals();
  while (!reap()) {
    if (is_stopped_ && stop_signal_ != 0) {
      stop_with_command();
    }
    siginfo_t signal{};
    const int number = sigwaitinfo(&all, &signal);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT) {
      stop_signal_ = number == SIGCONT ? 0 : number;
    }
    if (number > 0 && is_for_command(signal)) {
      kill(child_, number);
    }
  }
  ending_.elapsed = std::chrono::ceil<Millis>(Clock::now() - began_);
  ending_.cpu = std::chrono::round<Millis>(cpu_);
  return ending_;
}

// glibc has no pidfd_open before 2.36, and its number is the same on every architecture.
constexpr long kPidfdOpen = 434;

ProcessEnd::ProcessEnd(pid_t process)
    : process_(process), handle_(static_cast<int>(syscall(kPidfdOpen, process, 0))) {}

bool ProcessEnd::comes_within(Millis wait) const {
  if (handle_.is_open()) {
    return wait_readable(handle_, deadline_in(wait));
  }
  // Linux before 5.3.
  for (const Deadline deadline = deadline_in(wait); kill(process_, 0) == 0;) {
    if (Clock::now() >= deadline) {
      return false;
    }
    std::this_thread::sleep_for(Millis(20));
  }
  return true;
}

}  // namespace jobfit
