#pragma once

#include <cstdint>
#include <string_view>

namespace jobfit::script {

/// The script, or a --wrap command, sets its own number of threads or processes, where it could
/// have taken it from the allocation. True if that cannot be told. What it calls is not read.
bool fixes_threads(std::string_view script);

/// An srun of the script asks for a size of memory, and so fails in a job that has less.
bool fixes_memory(std::string_view script);

/// The script counts on the `gpus` GPUs that it asks for: an srun asks for its own or, of several,
/// it names some or starts a fixed number of processes for them.
bool fixes_gpus(std::string_view script, int64_t gpus);

}  // namespace jobfit::script
