#pragma once

#include "service/call.h"

// Each user's costliest findings, and a summary of all. See docs/reference/commands.md.
namespace jobfit::service {

/// GET /api/v1/digest. It records nothing. Only an admin's has a summary.
Result<net::Response> digest_route(const Call& call);

/// POST /api/v1/digest/claims. Of the topics that a recipient is to be told, it gives those that
/// they have not been told within `digest.repeat_days`, and marks them as told.
Result<net::Response> claim_route(const Call& call);
/// DELETE /api/v1/digest/claims/{id}, for a mail that could not be sent.
Result<net::Response> release_route(const Call& call);

}  // namespace jobfit::service
