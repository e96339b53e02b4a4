#pragma once

#include "campaign/expansion.h"

namespace jobfit::campaign {

/// Fills in the spec's tasks and gates. A name that is given twice or is unknown, and a cycle, are
/// errors.
Status order_tasks(std::vector<Draft> drafts, Spec& spec);

}  // namespace jobfit::campaign
