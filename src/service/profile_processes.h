#pragma once

#include <mutex>

#include "base/process.h"
#include "host/collectors.h"
#include "job/profile.h"

// What /proc says of the processes that are profiled.
namespace jobfit::service {

/// From the text of /proc/PID/environ. Empty if it is not there.
std::string_view variable_in(std::string_view environment, std::string_view name);

using MaybeRank = std::optional<Rank>;

/// For one thread, but for `rank_of`.
class ProfiledProcesses {
 public:
  ProfiledProcesses(host::SharedFolder proc, host::SharedFolder cgroups)
      : proc_(std::move(proc)), cgroups_(std::move(cgroups)) {}

  /// Takes the processes that there are now.
  void meet(std::span<const int> pids);
  /// Each rank's levels since the last call.
  std::map<MaybeRank, Slice> update();
  /// Its anonymous bytes, less those that it was forked with.
  std::optional<int64_t> memory_of(int pid);
  /// The bytes of a thread's minor faults since this was last asked. A huge page counts as a small
  /// one.
  int64_t touched_by(int pid, int thread);
  /// Orders processes by when they started.
  [[nodiscard]] std::pair<int64_t, int> seniority(int pid) const;
  /// Nullopt for a process that is not one of them. One that has ended is known for a while.
  [[nodiscard]] std::optional<MaybeRank> rank_of(int pid) const;

 private:
  struct Process {
    int64_t started = 0;
    int64_t children_cpu = 0;
    Deadline first_seen;
    Deadline next_look;
    std::optional<host::KernelFile> pages;
    std::string pressure_file;
    /// The bytes that it is taken to share with its parent.
    int64_t inherited = 0;
    /// By thread, at the last `touched_by`.
    std::map<int, int64_t> minor_faults;
    /// CPU ticks, major faults, and bytes read and written.
    std::array<std::optional<int64_t>, 4> counters;
  };
  struct Use;

  [[nodiscard]] std::optional<int64_t> anonymous_bytes(int pid, const Process& process) const;
  void inherit(int pid, Process& process) const;
  void identify(int pid, Process& process, Deadline now);
  void read(int pid, Process& process, Use& use);
  [[nodiscard]] std::optional<int64_t> stalled(const std::string& pressure_file) const;

  host::SharedFolder proc_;
  host::SharedFolder cgroups_;
  std::map<int, Process> processes_;
  /// Milliseconds, by pressure file.
  std::map<std::string, std::optional<int64_t>> stalls_;
  Deadline updated_ = Deadline::clock::now();

  mutable std::mutex mutex_;
  /// With when each was last there.
  std::map<int, std::pair<MaybeRank, Deadline>> ranks_;
};

}  // namespace jobfit::service
