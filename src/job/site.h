#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

// What a cluster has and allows. Throughout, an absent limit is no limit.
namespace jobfit {

/// Amounts by Slurm's names for trackable resources: "cpu", "mem" (in bytes), "node", "billing",
/// "gres/gpu" (of any type) and "gres/gpu:a100".
using Amounts = std::map<std::string, double, std::less<>>;
using Names = std::vector<std::string>;

/// Nodes that are alike. CPUs and memory are those that jobs may have.
struct NodeShape {
  int64_t count = 1;
  int64_t cpus = 1;
  /// CPUs are allocated in multiples of this: the threads of a core, where Slurm gives whole cores.
  int64_t cpu_step = 1;
  Bytes memory;
  /// By type; "" for GPUs that have none.
  std::map<std::string, int64_t> gpus;
  Names features;

  bool operator==(const NodeShape&) const = default;
};

/// What a job gets if it does not ask. At most one of the first two sizes is set.
struct Defaults {
  std::optional<Seconds> time;
  std::optional<Bytes> memory_per_cpu;
  std::optional<Bytes> memory_per_node;
  std::optional<Bytes> memory_per_gpu;
  std::optional<int64_t> cpus_per_gpu;

  bool operator==(const Defaults&) const = default;
};

/// The cluster's own defaults and memory limits are folded into each partition.
struct Partition {
  std::string name;
  bool is_default = false;
  /// It starts ordinary jobs: it is up, and needs neither root nor a reservation.
  bool open = true;
  /// Slurm lists it only on request: jobs may name it, but it is not to be suggested.
  bool hidden = false;
  std::vector<NodeShape> nodes;
  Defaults defaults;
  std::optional<Seconds> max_time;
  std::optional<int64_t> min_nodes;
  std::optional<int64_t> max_nodes;
  std::optional<int64_t> max_cpus_per_node;
  std::optional<Bytes> max_memory_per_cpu;
  std::optional<Bytes> max_memory_per_node;
  /// An empty list of those allowed allows all.
  Names allow_accounts;
  Names deny_accounts;
  Names allow_qos;
  Names deny_qos;
  Names allow_groups;
  /// The QoS whose limits hold for all jobs here.
  std::string qos;
  int64_t priority_tier = 1;
  /// Each job is given whole nodes.
  bool exclusive = false;
  /// Jobs of other partitions may preempt those here.
  bool preemptible = false;
  /// Billing units for one of each resource; for "mem", for one byte. Empty bills by the CPU.
  Amounts billing_weights;

  bool operator==(const Partition&) const = default;
};

/// Of a QoS or an association.
struct Limits {
  std::optional<Seconds> max_time;
  /// A user's jobs that may run at once, and that may be running or pending.
  std::optional<int64_t> max_jobs;
  std::optional<int64_t> max_submitted_jobs;
  Amounts max_per_job;
  Amounts min_per_job;
  Amounts max_per_node;
  /// Each resource times the time limit in minutes.
  Amounts max_minutes_per_job;
  /// Over running jobs: a user's, an account's, and all under the QoS or association.
  Amounts max_per_user;
  Amounts max_per_account;
  Amounts max_in_all;

  bool operator==(const Limits&) const = default;
};

struct Qos {
  std::string name;
  int64_t priority = 0;
  /// Usage is charged to fair share times this.
  double usage_factor = 1;
  Limits limits;
  /// Slurm's flags PartitionTimeLimit and OverPartQOS.
  bool overrides_partition_time = false;
  bool overrides_partition_qos = false;
  /// Slurm's flag RequiresReservation.
  bool needs_reservation = false;
  /// Jobs of another QoS may preempt its jobs.
  bool preemptible = false;

  bool operator==(const Qos&) const = default;
};

/// A user's right to use an account. The limits of the accounts above it are folded in.
struct Association {
  /// Empty for one that holds for every user who has none of their own.
  std::string user;
  std::string account;
  /// Empty for all partitions.
  std::string partition;
  /// The user's default account.
  bool is_default = false;
  Names qos;
  std::string default_qos;
  Limits limits;
  /// The fair-share factor, from 0 to 1, and the decayed usage behind it in billing-seconds.
  std::optional<double> fair_share;
  std::optional<double> usage;

  bool operator==(const Association&) const = default;
};

struct Site {
  std::string cluster;
  /// When it was read from Slurm.
  std::optional<Time> read_at;
  /// Slurm holds jobs to the limits of QoS and associations (AccountingStorageEnforce).
  bool enforces_limits = true;
  /// Slurm refuses a user or an account that has no association.
  bool enforces_associations = true;
  /// PriorityFlags=MAX_TRES: a job is billed for its dearest resource, not for the sum.
  bool bills_largest = false;
  std::optional<int64_t> max_array_size;
  /// What could not be read from Slurm, in words: limits may hold that are not here.
  Names gaps;
  std::vector<Partition> partitions;
  std::vector<Qos> qos;
  std::vector<Association> associations;
  /// The size of each type of GPU, where its name does not tell it.
  std::map<std::string, Bytes, std::less<>> gpu_memory;

  /// Null if there is none of that name.
  [[nodiscard]] const Partition* find_partition(std::string_view name) const;
  [[nodiscard]] const Qos* find_qos(std::string_view name) const;
  [[nodiscard]] std::optional<Bytes> gpu_size(std::string_view type) const;
  bool operator==(const Site&) const = default;
};

/// For people: "12" for "cpu", "96G" for "mem".
std::string format_resource(std::string_view resource, double value);
/// "CPUs", "memory", "GPUs", "a100 GPUs".
std::string resource_label(std::string_view resource);

}  // namespace jobfit
