#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "job/series.h"

namespace jobfit::host {

enum class Pass : uint8_t {
  /// The little that is read between samples, so that no peak is missed.
  kPoll,
  kFull,
};

/// What one reading of one collector gave.
struct Findings {
  /// It has no time. Its programs are all of them, since the full reading before.
  Sample sample;
  std::map<std::string, StepUse, std::less<>> steps;
  /// Bytes charged to the cgroup that are not need.
  std::optional<int64_t> spare;
  /// The processes that Slurm started itself. When one ends, a step is about to.
  std::optional<std::vector<int>> tasks;
  /// All the bytes that have been fetched into the page cache or dirtied there, up to now.
  std::optional<int64_t> cached;
  /// The most of mapped files that one process has resident.
  int64_t mapped = 0;
  std::optional<std::string> job_id;
  std::optional<int64_t> uid;
  /// How long ago the oldest process started.
  std::optional<Millis> age;
};

/// One source of figures, which fails or hangs alone. It must own all that it uses, since a reading
/// that hangs can outlive whoever asked for it.
class Collector {
 public:
  Collector(std::string_view its_name, bool is_polled) : name(its_name), polled(is_polled) {}
  virtual ~Collector() = default;

  /// What it found before a failure still counts.
  virtual Status read(Pass pass, Findings& found) = 0;

  const std::string_view name;
  const bool polled;

  /// While this is set, the members below belong to the Runner. After a run it means a hang.
  std::atomic<bool> busy = false;
  Findings findings;
  Status outcome;
  std::chrono::nanoseconds took{0};
};
using Collectors = std::vector<std::shared_ptr<Collector>>;

/// Runs collectors in turn on a thread of its own. If one does not return, that thread is left to
/// it and another takes over; the collector is passed over until it does return.
class Runner {
 public:
  explicit Runner(Millis patience) : patience_(patience) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  void run(const Collectors& collectors, Pass pass);

 private:
  struct Shift;

  Millis patience_;
  std::shared_ptr<Shift> shift_;
};

}  // namespace jobfit::host
