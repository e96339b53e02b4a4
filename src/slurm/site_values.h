#pragma once

#include <optional>
#include <string_view>

#include "job/site.h"

// Values as scontrol and sacctmgr print them. Where nothing is set, each gives nullopt or nothing.
namespace jobfit::slurm {

/// Empty, "(null)", "N/A", "NONE", "UNLIMITED" and the like.
bool is_unset(std::string_view text);
/// "a,b". Scontrol's words for no list give none.
Names parse_names(std::string_view text);
Result<std::optional<int64_t>> parse_count(std::string_view text);
Result<std::optional<Seconds>> parse_limit(std::string_view text);
/// "cpu=4,mem=1.50G,gres/gpu=1".
Result<Amounts> parse_amounts(std::string_view text);
/// "CPU=1,Mem=0.25G,GRES/gpu=8".
Result<Amounts> parse_weights(std::string_view text);

/// A PreemptMode under which jobs can be preempted.
bool preempts(std::string_view mode);

}  // namespace jobfit::slurm
