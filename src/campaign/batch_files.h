#pragma once

#include "campaign/campaign.h"

// Each batch has a folder, batches/NUMBER, with its script, job.sh, and for each element
// ELEMENT.log and the summary that `jobfit run` writes, ELEMENT.json.
namespace jobfit::campaign {

std::string script_path(const Campaign& campaign, size_t batch);
/// `ending` is as ".log".
std::string path_of(const Campaign& campaign, Attempt attempt, std::string_view ending);

/// What sbatch is given before the script.
Texts sbatch_options(const Campaign& campaign, const Planned& plan, size_t batch);

/// `program` is this jobfit, at a path that the nodes have too.
Status write_script(const Campaign& campaign, const Batch& batch, const std::string& program);

void remove_files(const Campaign& campaign, size_t batch);

/// Nullopt if there is no summary. The outcome is as far as the job itself can tell.
std::optional<Ended> read_summary(const Campaign& campaign, Attempt attempt);

}  // namespace jobfit::campaign
