#pragma once

#include "net/http.h"
#include "server/pool.h"

namespace jobfit::server {

/// Answers GET /api/v1/events/stream with a response that stays open while `may_go_on` succeeds.
Result<net::Response> event_stream(Pool& pool, const net::Request& request,
                                   std::function<Status(store::Store&)> may_go_on);

}  // namespace jobfit::server
