#pragma once

#include "service/call.h"
#include "service/sync.h"
#include "slurm/client.h"

// The store's side of failures.
namespace jobfit::service {

/// PUT /api/v1/jobs/{id}/cause, for the job's owner or an admin.
Result<net::Response> put_cause_route(const Call& call);

/// GET /api/v1/jobs/{id}/gpu_flags: those that held on the job's own GPUs while it ran.
Result<net::Response> gpu_flags_route(const Call& call);

/// Reads the logs of the latest jobs that failed within a sync's span, of the user who runs it
/// alone, and records their causes.
Status record_causes(store::Store& store, const slurm::Client& client, const Synced& synced);

}  // namespace jobfit::service
