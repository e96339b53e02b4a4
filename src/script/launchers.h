#pragma once

#include "script/survey.h"

namespace jobfit::script {

/// If the call's first word only starts another command, notes what it adds and takes it off, so
/// that the words are that command's, or none. `settings` gains any NAME=VALUE that it sets.
bool take_launcher(Survey& survey, Call& call, std::vector<std::string>& settings);

}  // namespace jobfit::script
