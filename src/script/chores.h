#pragma once

#include "script/survey.h"

namespace jobfit::script {

constexpr std::string_view kConda = "conda mamba micromamba";

/// Notes a command that changes the environment, such as `module load` or `conda activate`.
bool take_environment(Survey& survey, const Call& call);

/// Notes a command that makes folders, copies or links.
bool take_file_chore(Survey& survey, const Call& call);

}  // namespace jobfit::script
