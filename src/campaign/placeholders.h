#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// {NAME} stands for a value, and {{NAME}} for {NAME}. ${NAME} and all other braces are left alone.
namespace jobfit::campaign {

using Values = std::vector<std::pair<std::string, std::string>>;

/// For a name or a path.
Result<std::string> fill_text(std::string_view pattern, const Values& values);
/// For a shell's command: each value is quoted to suit the quotes that it stands in.
Result<std::string> fill_command(std::string_view pattern, const Values& values);

}  // namespace jobfit::campaign
