#pragma once

#include <string_view>

#include "formats/reading.h"

// What `sacct --json` and slurmrestd's /slurmdb/.../jobs give, from Slurm 21.08 to 25.11.
namespace jobfit::formats {

/// `text` opens a JSON object, or a list of them.
bool starts_json(std::string_view text);

/// Reads the documents that follow, holding one job in memory at a time.
Status read_slurm_json(Reading& reading);

}  // namespace jobfit::formats
