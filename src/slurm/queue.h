#pragma once

#include <string_view>
#include <vector>

#include "job/queue.h"
#include "slurm/client.h"

// The controller's present state. Each function runs one command.
namespace jobfit::slurm {

/// The job, or each element or component of it, in any state. Empty if the controller does not
/// have it: it forgets a job some minutes after its end.
Result<std::vector<QueuedJob>> read_queued_job(const Client& client, std::string_view id);

/// All pending, running and suspended jobs. The unstarted elements of an array are one entry.
Result<std::vector<QueuedJob>> read_queue(const Client& client);

/// Empty for a job that is not eligible to start.
Result<std::vector<PriorityFactor>> read_priority(const Client& client, const Job& job,
                                                  std::string_view partition);

Result<std::optional<FairShare>> read_fair_share(const Client& client, const Request& request);

Result<std::vector<NodeLoad>> read_node_loads(const Client& client);

Result<std::vector<Reservation>> read_reservations(const Client& client);

/// The limits of every QoS and account, and those for this job's user and account alone.
Result<Quotas> read_quotas(const Client& client, const QueuedJob& job);

}  // namespace jobfit::slurm
