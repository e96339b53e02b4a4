#pragma once

#include <map>

#include "base/file.h"
#include "pyprof/memory.h"
#include "pyprof/sampler.h"

namespace jobfit::pyprof {

/// What the kernel tells of one thread. Its files stay open while descriptors are plentiful.
class Task {
 public:
  enum class News : uint8_t {
    kGone,
    /// It was asleep, and has not been on a CPU since.
    kNone,
    kMayHaveRun,
  };

  Task(int pid, int id) : pid_(pid), id_(id) {}

  /// `gil` is where the GIL's mutexes and conditions are.
  News poll(Region gil, bool holds_gil);

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] int64_t cpu_time() const { return cpu_time_; }
  [[nodiscard]] Activity activity() const { return activity_; }

 private:
  std::string_view read(File& file, std::string_view name, std::span<char> buffer) const;
  std::optional<Activity> ask_kernel(Region gil);
  std::optional<Activity> by_state();

  int pid_;
  int id_;
  File schedstat_;
  File syscall_;
  File stat_;
  /// Nanoseconds on a CPU, and turns on one.
  int64_t cpu_time_ = 0;
  int64_t turns_ = 0;
  bool asleep_ = false;
  Activity activity_ = Activity::kRunning;
};

/// The ids of a process's threads in our PID namespace, by their ids in its own.
class TaskIds {
 public:
  explicit TaskIds(int pid) : pid_(pid) {}

  void refresh();
  /// `native_id` is 0 before 3.11, and in some releases is still the parent's after a fork. The id
  /// is then found in the C library's record of the thread.
  [[nodiscard]] std::optional<int> find(const Memory& memory, uint64_t native_id,
                                        Address pthread) const;

 private:
  int pid_;
  std::optional<bool> nested_;
  std::map<int64_t, int> outer_;
};

}  // namespace jobfit::pyprof
