#pragma once

#include <span>
#include <string>

#include "cli/command.h"

// packaging/manual/ reads this text back, for the man pages and the completions.

namespace jobfit::cli {

std::string overview(std::span<const Command> commands);
std::string help_text(const Command& command);

}  // namespace jobfit::cli
