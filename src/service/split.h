#pragma once

#include "service/call.h"

namespace jobfit::service {

/// Plans the chain for a job, given the outline of its script. It changes nothing.
Result<net::Response> split_route(const Call& call);

}  // namespace jobfit::service
