#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/exec.h"
#include "base/text.h"

namespace jobfit {
namespace {

constexpr size_t kMostErrorBytes = 16 * kKiB;

int millis_until(Deadline deadline) {
  const auto left = std::chrono::ceil<Millis>(deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX));
}

std::vector<std::string> environment_for(const Launch& launch) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view rest = *entry;
    if (!launch.environment.contains(std::string(take_until(rest, '=')))) {
      variables.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : launch.environment) {
    if (value) {
      variables.push_back(name + '=' + *value);
    }
  }
  return variables;
}

const std::string& program_of(const Launch& launch) {
  return launch.path.empty() ? launch.words.front() : launch.path;
}

/// False if the deadline came first.
Result<bool> drain(const File& output, const File& errors, Deadline deadline,
                   const std::function<Status(std::string_view)>& take, std::string& error_text) {
  std::array<pollfd, 2> watched = {{{output.descriptor(), POLLIN}, {errors.descriptor(), POLLIN}}};
  std::array<char, 65536> buffer{};
  while (watched[0].fd >= 0 || watched[1].fd >= 0) {
    const int wait = millis_until(deadline);
    if (wait == 0) {
      return false;
    }
    if (poll(watched.data(), watched.size(), wait) <= 0) {
      continue;
    }
    for (pollfd& stream : watched) {
      if (stream.revents == 0) {
        continue;
      }
      const bool is_output = &stream == watched.data();
      TRY_ASSIGN(const size_t count, (is_output ? output : errors).read(buffer));
      if (count == 0) {
        stream.fd = -1;
      } else if (is_output) {
        TRY(take({buffer.data(), count}));
      } else if (error_text.size() < kMostErrorBytes) {
        error_text.append(buffer.data(), count);
      }
    }
  }
  return true;
}

}  // namespace

Result<Pipe> Pipe::open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail("cannot make a pipe: {}", system_error_text());
  }
  return Pipe{File(ends[0]), File(ends[1])};
}

bool wait_readable(const File& file, Deadline deadline) {
  pollfd watched{file.descriptor(), POLLIN};
  int ready = 0;
  do {
    ready = poll(&watched, 1, millis_until(deadline));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

Result<pid_t> start_process(const Launch& launch) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; const int descriptor : {launch.input, launch.output, launch.errors}) {
    if (descriptor >= 0) {
      posix_spawn_file_actions_adddup2(&actions, descriptor, stream);
    }
    ++stream;
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const std::vector<std::string> variables = environment_for(launch);
  pid_t child = 0;
  const int fault = posix_spawnp(&child, program_of(launch).c_str(), &actions, &attributes,
                                 pointers_to(launch.words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = fault;
  return fault == 0 ? Result<pid_t>(child) : cannot_run(program_of(launch));
}

Error become(const Launch& launch) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  execvp(program_of(launch).c_str(), pointers_to(launch.words).data());
  return cannot_run(program_of(launch));
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::optional<int> wait_for(pid_t child, Deadline deadline) {
  int status = 0;
  for (std::chrono::microseconds pause(50); waitpid(child, &status, WNOHANG) == 0;
       pause = std::min<std::chrono::microseconds>(2 * pause, Millis(20))) {
    if (millis_until(deadline) == 0) {
      return std::nullopt;
    }
    std::this_thread::sleep_for(pause);
  }
  return status;
}

void abandon(pid_t child) {
  kill(child, SIGKILL);
  wait_for(child, deadline_in(Millis(30)));
}

int exit_code_of(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<Captured> capture(Launch launch, Deadline deadline,
                         const std::function<Status(std::string_view)>& take) {
  TRY_ASSIGN(const File nothing, File::open("/dev/null"));
  TRY_ASSIGN(Pipe output, Pipe::open());
  TRY_ASSIGN(Pipe errors, Pipe::open());
  launch.input = nothing.descriptor();
  launch.output = output.writer.descriptor();
  launch.errors = errors.writer.descriptor();
  TRY_ASSIGN(const pid_t child, start_process(launch));
  output.writer.close();
  errors.writer.close();
  Captured captured;
  const auto ended = drain(output.reader, errors.reader, deadline, take, captured.errors);
  const auto status = ended.ok() && *ended ? wait_for(child, deadline) : std::nullopt;
  if (!status) {
    abandon(child);
  }
  TRY(ended);
  captured.timed_out = !status;
  captured.exit_code = exit_code_of(status.value_or(SIGKILL));
  return captured;
}

std::vector<std::string> find_in_path(std::string_view name) {
  std::vector<std::string> found;
  const std::string folders = environment_value("PATH").value_or("/bin:/usr/bin");
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    struct stat facts {};
    if (stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      found.push_back(std::move(path));
    }
  }
  return found;
}

}  // namespace jobfit
