#pragma once

#include <string>
#include <vector>

#include "job/job.h"

namespace jobfit::insight {

/// What a reader must know to take a job's figures rightly.
std::vector<std::string> notes_on(const Job& job);

}  // namespace jobfit::insight
