#pragma once

#include <optional>
#include <string>
#include <vector>

#include "insight/pending_reasons.h"
#include "job/queue.h"

// Why a job is pending, and what would help. Text that comes from Slurm is not yet printable.
namespace jobfit::insight {

/// What history says of one resource of the job, in bytes or seconds.
struct Need {
  /// The least that is safe.
  std::optional<double> least;
  /// What to ask for, where that is less than the job does.
  std::optional<double> advised;
};

struct Place {
  std::string partition;
  std::string qos;
};

/// All that was looked up. What could not be, or was not needed, is empty.
struct Waiting {
  QueuedJob job;
  /// How scontrol names what waits: "12", "12+1" or "12_[3-9]".
  std::string target;
  Time now;
  std::vector<QueuedJob> queue;
  /// It was read, and the site does not hide other users' jobs.
  bool queue_is_whole = false;
  std::vector<PriorityFactor> factors;
  std::optional<FairShare> fair_share;
  Site site;
  Quotas quotas;
  std::vector<NodeLoad> nodes;
  std::vector<Reservation> reservations;
  /// Other places that would take the job as it is, best first.
  std::vector<Place> places;
  Need memory;
  Need time;

  /// Of a job that names several, the first.
  [[nodiscard]] std::string partition() const;
};

struct Holder {
  Job job;
  double amount = 0;
};

/// A limit, and where the job stands against it.
struct Binding {
  /// "qos", "association" or "partition".
  std::string_view owner_kind;
  Quota quota;
  LimitKind kind;
  double asked = 0;
  /// The running jobs that count against it, the first to end first.
  std::vector<Holder> holders;

  [[nodiscard]] double room() const { return quota.limit - quota.used.value_or(0); }
  /// One of its figures, for people: "4 jobs", "2 GPUs", "01:00:00".
  [[nodiscard]] std::string figure(double value) const;
};

struct Remedy {
  std::string advice;
  /// A line for a shell. Empty where no command helps.
  std::string command;
  /// What could go wrong.
  std::string caution;
};

/// Among the jobs of a partition that are eligible to start.
struct QueuePlace {
  int64_t place = 1;
  int64_t of = 1;
};

struct Pending {
  QueuedJob job;
  std::string target;
  std::string partition;
  std::string explanation;
  std::vector<std::string> details;
  std::optional<Binding> limit;
  std::optional<QueuePlace> place;
  std::vector<PriorityFactor> factors;
  std::optional<FairShare> fair_share;
  std::optional<Time> expected_start;
  /// The best first.
  std::vector<Remedy> remedies;
};

Pending explain_pending(const Waiting& waiting);

/// Of the parts of one job, the pending one whose reason says most; null if none is pending.
const QueuedJob* telling_part(const std::vector<QueuedJob>& parts);

/// How scontrol names `part` and the elements of its array that wait alike. It never includes one
/// that runs, whose time limit a change would cut too.
std::string target_of(const QueuedJob& part, const std::vector<QueuedJob>& parts);

}  // namespace jobfit::insight
