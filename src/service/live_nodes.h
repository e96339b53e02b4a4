#pragma once

#include "service/call.h"
#include "store/gpus.h"
#include "store/nodes.h"

// Puts together what Slurm, agents and cards say of each node now. Any of them may say nothing.
namespace jobfit::service {

struct LiveJob {
  /// Null until a sync has brought its record.
  const store::RunningJob* record = nullptr;
  /// Null if no agent watches it.
  const store::JobPulse* pulse = nullptr;
  /// The pulse tells of the present.
  bool fresh = false;
};

struct LiveGpu {
  /// Null for a MIG instance, and before the agent's first report.
  const store::StoredCard* card = nullptr;
  /// The job that holds it, and what that last saw of it.
  std::optional<LiveJob> job;
  const store::GpuPulse* use = nullptr;
  std::vector<std::string_view> marks;
};

struct LiveNode {
  enum class Agent : uint8_t { kNone, kLive, kSilent };

  std::string_view name;
  std::string_view cluster;
  const store::SlurmNode* slurm = nullptr;
  const store::NodePulse* pulse = nullptr;
  Agent agent = Agent::kNone;
  /// Only those that the caller may see, and with an audience only their GPUs.
  std::vector<LiveJob> jobs;
  std::vector<LiveGpu> gpus;
};

/// The nodes point into the rest, so it is neither copied nor moved.
struct LiveCluster {
  LiveCluster() = default;
  LiveCluster(const LiveCluster&) = delete;
  LiveCluster& operator=(const LiveCluster&) = delete;

  /// Reads the nodes that the caller may see, in the natural order of their names. It heeds the
  /// parameter `cluster`. An empty `only` is all.
  Status read(const Call& call, std::string_view only);

  Time taken;
  /// The caller sees every job.
  bool whole = false;
  std::vector<LiveNode> nodes;

  std::optional<store::SlurmNodes> slurm;
  std::vector<store::NodePulse> pulses;
  std::vector<store::StoredCard> cards;
  std::vector<store::RunningJob> running;
  std::vector<store::StoredMark> marks;
};

}  // namespace jobfit::service
