#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/job.h"
#include "job/site.h"

// What Slurm's controller says of this moment.
namespace jobfit {

/// A job in the queue. While it is pending, `job.start` is the start that Slurm expects; while it
/// runs, `job.end` is when its time is up.
struct QueuedJob {
  Job job;
  std::string uid;
  /// A code such as "Resources", or free text.
  std::string reason;
  int64_t priority = 0;
  /// Asked for, or allocated once it runs.
  Amounts resources;
  int64_t tasks = 1;
  enum class MemoryForm { kOther, kPerNode, kPerCpu };
  MemoryForm memory_form = MemoryForm::kOther;
  /// Those that remain: "afterok:12(unfulfilled),afterany:13(failed)".
  std::string dependency;
  std::string reservation;
  std::string required_nodes;
  std::string licenses;
};

/// One limit of a QoS or an association, beside the controller's own count.
struct Quota {
  enum class Owner { kQos, kAssociation };

  Owner owner = Owner::kQos;
  /// The QoS, or the association's account.
  std::string name;
  /// Of a user's own association.
  std::string user;
  std::string partition;
  /// As `scontrol show assoc_mgr` names it: "GrpTRES", "MaxJobsPU".
  std::string setting;
  /// Empty for a limit on jobs or wall time.
  std::string resource;
  /// In bytes and seconds, where Slurm counts megabytes and minutes.
  double limit = 0;
  std::optional<double> used;
};

struct Quotas {
  std::vector<Quota> all;
  /// Each account's parent.
  std::map<std::string, std::string, std::less<>> parents;
};

/// A node, as one of a partition's.
struct NodeLoad {
  std::string name;
  std::string partition;
  /// "idle+drain".
  std::string state;
  /// Why it is out of service.
  std::string note;
  bool usable = true;
  /// "cpu", "mem" and GPUs.
  Amounts free;
};

struct Reservation {
  std::string name;
  Time start;
  Time end;
  std::vector<std::string> nodes;
};

/// A part of a job's priority, with its weight applied.
struct PriorityFactor {
  std::string name;
  double points = 0;
};

/// A user's standing in one account. All are shares of 1.
struct FairShare {
  std::optional<double> factor;
  std::optional<double> shares;
  std::optional<double> usage;
};

}  // namespace jobfit
