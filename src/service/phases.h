#pragma once

#include "insight/timeline.h"
#include "service/call.h"
#include "service/json.h"

namespace jobfit::service {

/// It has no ticks for a job that has not begun.
Result<insight::Timeline> timeline_of(store::Store& store, const store::StoredJob& attempt);

/// An object with "id", "phases" and "pipes".
Json phases_json(const Job& job, const insight::Timeline& timeline,
                 std::span<const Pipeline> pipes);

Result<net::Response> phases_route(const Call& call);

}  // namespace jobfit::service
