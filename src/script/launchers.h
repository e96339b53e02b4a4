#pragma once

#include "script/survey.h"

namespace jobfit::script {

/// If the call's first word only starts another command, notes what it adds and takes it off, so
/// that the words are that command's, or none. `settings` gains any NAME=VALUE that it sets.
bool take_launcher(Survey& survey, Call& call, std::vector<std::string>& settings);

/// A program that only starts another. `next` is the word after it.
bool is_launcher(std::string_view name, std::string_view next);
/// It starts copies of the command, as srun does.
bool spreads(std::string_view name);

}  // namespace jobfit::script
