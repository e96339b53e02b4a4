#pragma once

#include "script/survey.h"

namespace jobfit::script {

/// Reads a command whose first word is a Python interpreter, with the code that it runs.
void read_python(Survey& survey, const Call& call);

}  // namespace jobfit::script
