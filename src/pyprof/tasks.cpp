#include "pyprof/tasks.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace jobfit::pyprof {
namespace {

enum class Call : uint8_t { kFutex, kOnDescriptor, kIo, kWait };
/// For any other call, the thread's state decides.
constexpr std::pair<int64_t, Call> kCalls[] = {
    {SYS_futex, Call::kFutex},
    // A timed wait goes on under this name, with its arguments, after the process was stopped.
    {SYS_restart_syscall, Call::kFutex},
    {SYS_read, Call::kOnDescriptor},
    {SYS_write, Call::kOnDescriptor},
    {SYS_readv, Call::kOnDescriptor},
    {SYS_writev, Call::kOnDescriptor},
    {SYS_pread64, Call::kIo},
    {SYS_pwrite64, Call::kIo},
    {SYS_preadv, Call::kIo},
    {SYS_pwritev, Call::kIo},
    {SYS_preadv2, Call::kOnDescriptor},
    {SYS_pwritev2, Call::kOnDescriptor},
    {SYS_copy_file_range, Call::kIo},
    {SYS_fsync, Call::kIo},
    {SYS_fdatasync, Call::kIo},
    {SYS_io_getevents, Call::kIo},
    {SYS_clock_nanosleep, Call::kWait},
    {SYS_pselect6, Call::kWait},
    // The wait for a child's exec is uninterruptible.
    {SYS_clone, Call::kWait},
#ifdef SYS_vfork
    {SYS_vfork, Call::kWait},
#endif
};

/// A thread that waits for the GIL wakes every 5 ms to ask for it, which takes far less CPU time.
constexpr int64_t kLongestAsking = 200'000;

/// Where glibc and musl keep the kernel's id in the structure that a pthread_t points at.
#ifdef __x86_64__
constexpr int kIdInPthread[] = {720, 48};
#else
constexpr int kIdInPthread[] = {208, 32};
#endif

/// The lowest free descriptor is always given, so this leaves half of them for other uses.
bool may_keep(const File& file) {
  static const rlim_t limit = [] {
    rlimit files = {};
    getrlimit(RLIMIT_NOFILE, &files);
    return std::min<rlim_t>(files.rlim_cur, 16384);
  }();
  return static_cast<rlim_t>(file.descriptor()) < limit / 2;
}

bool is_file(int pid, uint64_t descriptor) {
  // The type is always known, so a stalled file server need not be asked.
  struct statx about = {};
  return statx(AT_FDCWD, fmt::format("/proc/{}/fd/{}", pid, descriptor).c_str(), AT_STATX_DONT_SYNC,
               STATX_TYPE, &about) == 0 &&
         (S_ISREG(about.stx_mode) || S_ISBLK(about.stx_mode));
}

/// A thread's ids, from our namespace inwards.
std::vector<int64_t> namespace_ids(int pid, int id) {
  std::vector<int64_t> ids;
  const auto status = read_file(fmt::format("/proc/{}/task/{}/status", pid, id), 1 << 20);
  constexpr std::string_view kLabel = "\nNSpid:\t";
  if (const size_t at = status.ok() ? status->find(kLabel) : std::string::npos;
      at != std::string::npos) {
    std::string_view rest = std::string_view(*status).substr(at + kLabel.size());
    for (const std::string_view word : split(take_until(rest, '\n'), '\t')) {
      ids.push_back(parse_integer(word).value_or(0));
    }
  }
  return ids;
}

}  // namespace

std::string_view Task::read(File& file, std::string_view name, std::span<char> buffer) const {
  const bool was_open = file.is_open();
  if (!was_open) {
    file = File(
        open(fmt::format("/proc/{}/task/{}/{}", pid_, id_, name).c_str(), O_RDONLY | O_CLOEXEC));
  }
  const size_t size =
      std::max<ssize_t>(0, pread(file.descriptor(), buffer.data(), buffer.size() - 1, 0));
  buffer[size] = '\0';
  if (!was_open && !may_keep(file)) {
    file.close();
  }
  return {buffer.data(), size};
}

std::optional<Activity> Task::by_state() {
  std::array<char, 128> buffer;
  const std::string_view stat = read(stat_, "stat", buffer);
  const size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos || name_end + 2 >= stat.size()) {
    return std::nullopt;
  }
  switch (stat[name_end + 2]) {
    case 'R':
      return Activity::kRunning;
    case 'D':
      return Activity::kWaitingForIo;
    case 'Z':
    case 'X':
      return std::nullopt;
    default:
      return Activity::kWaiting;
  }
}

std::optional<Activity> Task::ask_kernel(Region gil) {
  // "running", or the call's number (-1 for none) and its arguments in hexadecimal.
  std::array<char, 256> buffer;
  std::string_view text = read(syscall_, "syscall", buffer);
  if (text.starts_with("running")) {
    return Activity::kRunning;
  }
  const int64_t number = parse_integer(take_until(text, ' ')).value_or(-1);
  const auto* call = std::ranges::find(kCalls, number, &std::pair<int64_t, Call>::first);
  if (call == std::end(kCalls)) {
    return by_state();
  }
  const uint64_t argument = std::strtoull(text.data(), nullptr, 16);
  if (call->second == Call::kFutex && argument - gil.address < gil.size) {
    return Activity::kWaitingForGil;
  }
  if (call->second == Call::kIo ||
      (call->second == Call::kOnDescriptor && is_file(pid_, argument))) {
    return Activity::kWaitingForIo;
  }
  return Activity::kWaiting;
}

Task::News Task::poll(Region gil, bool holds_gil) {
  std::array<char, 96> buffer;
  std::string_view schedstat = read(schedstat_, "schedstat", buffer);
  const int64_t cpu_time = parse_integer(take_until(schedstat, ' ')).value_or(0);
  take_until(schedstat, ' ');
  const int64_t turns = parse_integer(trim(schedstat)).value_or(0);
  // A kernel that does not count gives zeros.
  const bool counted = turns != 0;
  if (counted && asleep_ && turns == turns_ && cpu_time == cpu_time_) {
    return News::kNone;
  }
  const auto activity = ask_kernel(gil);
  if (!activity) {
    return News::kGone;
  }
  asleep_ = *activity != Activity::kRunning;
  const bool only_asking = !asleep_ && !holds_gil && activity_ == Activity::kWaitingForGil &&
                           counted && cpu_time - cpu_time_ < kLongestAsking;
  if (!only_asking) {
    activity_ = *activity;
  }
  cpu_time_ = cpu_time;
  turns_ = turns;
  return News::kMayHaveRun;
}

void TaskIds::refresh() {
  if (!nested_) {
    nested_ = namespace_ids(pid_, pid_).size() > 1;
  }
  std::map<int, int64_t> known;
  for (const auto& [inner, outer] : std::exchange(outer_, {})) {
    known[outer] = inner;
  }
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid_), error), end;
       !error && entry != end; entry.increment(error)) {
    const auto id = static_cast<int>(parse_integer(entry->path().filename().native()).value_or(0));
    if (!*nested_) {
      outer_[id] = id;
    } else if (known.contains(id)) {
      outer_[known[id]] = id;
    } else if (const auto ids = namespace_ids(pid_, id); !ids.empty()) {
      outer_[ids.back()] = id;
    }
  }
}

std::optional<int> TaskIds::find(const Memory& memory, uint64_t native_id, Address pthread) const {
  auto found = outer_.find(static_cast<int64_t>(native_id));
  for (const int offset : kIdInPthread) {
    if (found == outer_.end()) {
      found = outer_.find(memory.read<int32_t>(pthread + offset).value_or(-1));
    }
  }
  return found == outer_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace jobfit::pyprof
