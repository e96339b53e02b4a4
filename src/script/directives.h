#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "script/submission.h"

namespace jobfit::script {

/// Slurm's limit on the components of a heterogeneous job.
constexpr size_t kMaxComponents = 128;

/// Refuses what sbatch does not take for a batch script.
Status check_script(std::string_view text);

/// The options in the #SBATCH lines, a list for each component: at least one.
Result<std::vector<std::vector<Option>>> read_directives(std::string_view text);

/// The sbatch options that sbatch makes of the #BSUB lines or, if there are none, the #PBS lines.
Result<std::vector<Option>> read_foreign_directives(std::string_view text);

/// Checks the values of a script's options. An error names the line.
Status check_values(const std::vector<Option>& options);

}  // namespace jobfit::script
