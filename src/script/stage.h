#pragma once

#include <span>

#include "job/outline.h"

namespace jobfit::script {

/// The program that a command's words start, behind any launcher. There is at least one word.
Stage stage_of(std::span<const std::string> words);

/// The text names a variable or a command that gives the job's number of CPUs.
bool follows_allocation(std::string_view text);

}  // namespace jobfit::script
