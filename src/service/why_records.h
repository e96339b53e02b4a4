#pragma once

#include "job/queue.h"
#include "service/api_client.h"
#include "service/why_record.h"

namespace jobfit::service {

/// The last attempt of each part of the job that the history, which may be null, has.
Result<std::vector<JobRecord>> stored_records(Api* history, std::string_view id);

/// The same from Slurm, joined with `stored`. `queued` is what the controller has. Empty if Slurm
/// does not know the job; an error only if `queued` is empty and accounting cannot be asked.
Result<std::vector<JobRecord>> live_records(const slurm::Client& client, const std::string& id,
                                            std::span<const QueuedJob> queued,
                                            std::span<const JobRecord> stored,
                                            std::vector<std::string>& warnings);

}  // namespace jobfit::service
