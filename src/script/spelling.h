#pragma once

#include <span>
#include <string_view>

#include "script/option_table.h"

namespace jobfit::script {

/// `typed` is a slip of the fingers away from `meant`.
bool is_slip_for(std::string_view typed, std::string_view meant);

/// The option that `name` is a slip of the fingers away from, or null.
const OptionSpec* misspelt_option(std::string_view name, std::span<const OptionSpec> table);

}  // namespace jobfit::script
