#pragma once

#include "script/submission.h"

namespace jobfit::script {

/// The start of a plain file; nullopt if there is none.
using FileStart = std::function<std::optional<std::string>(const std::string& path)>;

/// The name that sbatch would give the script that a command runs, directly or through an
/// interpreter. For any other command, the program's.
std::string command_name(std::span<const std::string> words, const FileStart& read,
                         const Environment& environment);

}  // namespace jobfit::script
