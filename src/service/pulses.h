#pragma once

#include "net/heartbeat.h"
#include "slurm/watch.h"
#include "store/nodes.h"

// Keeps the latest of each node as it arrives, so that a view of all nodes reads no series.
namespace jobfit::service {

/// Within a write transaction, for a batch that ingest() has taken.
Status note_pulses(store::Database& database, const Batch& batch,
                   const std::optional<net::Heartbeat>& heartbeat, Time now);

/// How long its agent may say nothing, and how old a sample may be, before they no longer count.
Seconds patience_with(const store::NodePulse& pulse);

store::SlurmNodes slurm_nodes_of(const std::string& cluster, Time taken,
                                 std::span<const slurm::WatchedNode> watched);

}  // namespace jobfit::service
