#pragma once

#include <optional>
#include <string>

#include "insight/pending.h"

// The changes that a job's owner may make with scontrol. Those that lower a request give nullopt
// if that would be no change, or cannot be written for this job.
namespace jobfit::insight {

/// `settings` are such as "TimeLimit=01:00:00".
std::string update_command(const Waiting& waiting, const std::vector<std::string>& settings);

/// To `most` or just below. `aim` finishes the advice: "to fit the limit".
std::optional<Remedy> lower_time(const Waiting& waiting, double most, std::string_view aim);
std::optional<Remedy> lower_memory(const Waiting& waiting, double most, std::string_view aim);
/// The job keeps its memory.
std::optional<Remedy> lower_cpus(const Waiting& waiting, double most, std::string_view aim);

/// `aim` finishes the advice: "whose limits it fits".
Remedy move_to(const Waiting& waiting, const Place& place, std::string_view aim);

}  // namespace jobfit::insight
