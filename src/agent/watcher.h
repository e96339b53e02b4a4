#pragma once

#include <map>
#include <set>

#include "base/process.h"

namespace jobfit::agent {

/// Wakes the agent when cgroups come and go, and when a job's tasks end. All of it is a hint: where
/// the kernel will not tell, the agent finds out at its next sample.
class Watcher {
 public:
  /// A job, by its cgroup's inode.
  using Key = uint64_t;

  struct News {
    /// A scheduler may have a new root; a job may have come or gone.
    bool roots = false;
    bool jobs = false;
    /// Those in which a step began or ended, or a task ended.
    std::set<Key> stirred;
    bool stop = false;
  };

  /// The descriptor is one that becomes readable when it is time to stop.
  static Result<Watcher> open(int stop);

  void watch_for_roots(const std::string& folder);
  void watch_for_jobs(const std::string& folder);
  void watch_job(Key job, const std::string& folder);
  /// Replaces the tasks that are watched.
  void watch_tasks(Key job, const std::vector<int>& pids);
  void forget(Key job);

  News wait(Deadline until);

 private:
  enum class Purpose : uint8_t { kRoots, kJobs, kSteps };
  struct Watch {
    Purpose purpose;
    Key job = 0;
    std::string folder;
  };
  struct Task {
    Key job = 0;
    int pid = 0;
    File handle;
  };

  Watcher(File events, int stop) : events_(std::move(events)), stop_(stop) {}
  bool listen_to(int descriptor);
  void watch(const Watch& watch);
  void read_changes(News& news);

  File events_;
  File changes_;
  int stop_;
  bool warned_ = false;
  std::map<int, Watch> watches_;
  /// By descriptor.
  std::map<int, Task> tasks_;
};

}  // namespace jobfit::agent
