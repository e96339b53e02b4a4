#pragma once

#include "base/file.h"
#include "cli/command.h"

namespace jobfit::cli {

/// Refuses, as a file for results, the store and the operands.
Status check_output(const Invocation& call, const std::string& path);
/// Creates a file that passes that check.
Result<File> create_output(const Invocation& call, const std::string& path);

}  // namespace jobfit::cli
