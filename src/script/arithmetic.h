#pragma once

#include "script/scope.h"

namespace jobfit::script {

/// Works out the shell's arithmetic, with its assignments. Nullopt if it cannot be told.
std::optional<int64_t> calculate(std::string_view expression, Scope& scope);

}  // namespace jobfit::script
