#pragma once

#include "base/result.h"
#include "script/submission.h"

namespace jobfit::script {

/// Works out the nodes, tasks, CPUs and GPUs that a submission's options ask for. Each
/// option's own value must have passed check_value.
Status add_totals(Submission& submission);

/// Works out the memory, which depends on those totals.
Status add_memory(Submission& submission);

}  // namespace jobfit::script
