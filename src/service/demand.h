#pragma once

#include "policy/demand.h"
#include "script/submission.h"

// What a job asks for, in the terms of the site's limits.
namespace jobfit::service {

/// On just the nodes that it has.
policy::Demand demand_of(const Request& request);
policy::Demand demand_of(const script::Submission& submission);

bool has_any(const script::Submission& submission, std::initializer_list<std::string_view> options);
bool states_memory(const script::Submission& submission);

/// Some of its nodes have no GPU, so a job without one stands in nobody's way there.
bool has_plain_nodes(const Partition& partition);

}  // namespace jobfit::service
