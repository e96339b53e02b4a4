#pragma once

#include "insight/pending.h"

namespace jobfit::insight {

/// Adds the details and remedies that suit the reason. `pending.limit` is already set.
void add_help(const Waiting& waiting, const Reason& reason, Pending& pending);

}  // namespace jobfit::insight
