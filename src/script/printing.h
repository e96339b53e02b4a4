#pragma once

#include "script/survey.h"

namespace jobfit::script {

/// What one of the small commands that scripts use to pick a name or a number would print: echo,
/// basename, seq, `sed -n 3p list` and the like. It may have holes. Nullopt for any other command.
/// `input` is the text of its standard input.
std::optional<std::string> printed_by(Survey& survey, const Call& call, const std::string& input);

}  // namespace jobfit::script
