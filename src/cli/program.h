#pragma once

#include <span>
#include <string>

#include "cli/console.h"

namespace jobfit::cli {

/// Runs one command line, without the program's name, and returns the exit code.
int run_program(std::span<const std::string> words, Console& console);

}  // namespace jobfit::cli
