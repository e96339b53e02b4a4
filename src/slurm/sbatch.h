#pragma once

#include <optional>
#include <string>
#include <string_view>

// What is known of sbatch as a program.
namespace jobfit::slurm {

/// The first sbatch in PATH that is not a site's or a user's wrapper around `jobfit sbatch`.
std::optional<std::string> find_sbatch();

/// The id in sbatch's output so far, with or without --parsable; empty if none is complete yet.
std::string submitted_id(std::string_view output);

/// sbatch's errors say that Slurm turned the job down for its size. It was then certainly not
/// submitted, which a time-out, say, leaves open.
bool was_refused_for_size(std::string_view errors);

}  // namespace jobfit::slurm
