#pragma once

#include <array>

#include "slurm/watch.h"
#include "store/events.h"

// From what has been told of a job and what is now known of it, to its events. No I/O.
namespace jobfit::service {

enum class EventKind : uint8_t {
  kSubmitted,
  kStarted,
  kSuspended,
  kResumed,
  kPreempted,
  kRequeued,
  kEnded
};
constexpr std::array<std::string_view, 7> kEventNames = {
    "submitted", "started", "suspended", "resumed", "preempted", "requeued", "ended"};

struct Event {
  EventKind kind = EventKind::kSubmitted;
  Time at;
  /// As it was then.
  Job job;
};

/// All that one poll knows of one job.
struct Sighting {
  /// Null if the controller does not have it.
  const slurm::WatchedJob* queued = nullptr;
  /// Accounting's records of its attempts, oldest first. They may lag behind the queue.
  std::vector<Job> records;
};

/// The queue shows a requeue that has not been told. Only accounting knows what led to it.
bool is_requeued(const std::optional<store::JobMark>& mark, const slurm::WatchedJob& queued);

/// Moves the mark on, and returns the events on the way. A mark never goes back, so that nothing is
/// told twice. Its `key` is left to the caller.
std::vector<Event> advance(std::optional<store::JobMark>& mark, const Sighting& sighting, Time now);

}  // namespace jobfit::service
