#pragma once

#include "service/why.h"
#include "service/why_record.h"

namespace jobfit::service {

/// Fills in the failures and findings of a job whose parts are `records`, and records the causes in
/// the history. `client` is null if Slurm does not answer. It fails only on a `log` that cannot be
/// read.
Status explain_run(std::span<const JobRecord> records, const std::optional<std::string>& log,
                   const slurm::Client* client, Api* history, const Settings& settings, Why& why);

}  // namespace jobfit::service
