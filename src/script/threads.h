#pragma once

#include <string_view>

namespace jobfit::script {

/// The script, or a --wrap command, sets its own number of threads or processes, where it could
/// have taken it from the allocation. True if that cannot be told. What it calls is not read.
bool fixes_threads(std::string_view script);

/// An srun of the script asks for a size of memory, and so fails in a job that has less.
bool fixes_memory(std::string_view script);

}  // namespace jobfit::script
