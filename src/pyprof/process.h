#pragma once

#include "pyprof/code.h"
#include "pyprof/tasks.h"

namespace jobfit::pyprof {

/// What the processes of a sampler have in common.
struct Shared {
  FrameTable frames;
  Counts counts;
  /// Room to work in.
  Snapshot snapshot;
  std::vector<RawFrame> raw_frames;
};

/// One process in which CPython runs, until it ends or execs.
class Process {
 public:
  Process(int pid, Runtime runtime)
      : pid_(pid), memory_(pid), runtime_(std::move(runtime)), task_ids_(pid) {}

  /// False once it has ended or exec'd.
  [[nodiscard]] bool is_same_program() const;
  /// Returns the same.
  bool sample(Shared& shared, const std::function<void(const ThreadSample&)>& visit);
  /// Has the next sample list the threads again, even with no sign of a change.
  void doubt_threads() { relist_ = true; }

  [[nodiscard]] const std::string& version() const { return runtime_.version; }
  /// It has threads, and for a while none of them could be matched with one of the kernel's.
  [[nodiscard]] bool is_unmatched() const;

 private:
  /// A PyInterpreterState: the main one, or a subinterpreter.
  struct Realm {
    Address address = 0;
    Address first_thread = 0;
    Address gil = 0;
    /// 0 while the GIL is free.
    Address holder = 0;
  };
  struct Identity {
    Address state = 0;
    Address realm = 0;
    Address pthread = 0;
    uint64_t native_id = 0;

    auto operator<=>(const Identity&) const = default;
  };
  struct Thread {
    Identity identity;
    Task task;
    /// The last stack, if it was whole, and the blocks of memory that it lay in.
    std::vector<FrameId> stack;
    bool is_whole = false;
    std::vector<Address> blocks;
    /// Samples since it last ran.
    int64_t idle_for = 0;
  };

  bool read_realms();
  void list_threads();
  [[nodiscard]] Identity identity_in(Address state, const char* bytes) const;
  bool read_stack(Shared& shared, Thread& thread, bool last_resort);
  /// False if the process has ended or exec'd.
  bool update(Shared& shared, Thread& thread);
  [[nodiscard]] const Realm* realm_of(const Thread& thread) const;
  /// Nanoseconds, as of each thread's last poll.
  [[nodiscard]] int64_t polled_cpu_time() const;

  int pid_;
  Memory memory_;
  Runtime runtime_;
  TaskIds task_ids_;
  CodeCache codes_;
  std::vector<Realm> realms_;
  std::vector<Thread> threads_;
  bool relist_ = true;
  /// The process's CPU time less its threads', when all of them were last polled.
  std::optional<int64_t> other_cpu_time_;
  int unmatched_listings_ = 0;
};

}  // namespace jobfit::pyprof
