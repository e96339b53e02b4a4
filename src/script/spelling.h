#pragma once

#include <span>
#include <string_view>

#include "script/option_table.h"

namespace jobfit::script {

/// The option that `name` is a slip of the fingers away from, or null.
const OptionSpec* misspelt_option(std::string_view name, std::span<const OptionSpec> table);

}  // namespace jobfit::script
