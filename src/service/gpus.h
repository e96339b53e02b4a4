#pragma once

#include "service/call.h"
#include "service/json.h"
#include "store/gpus.h"

// The health of the site's GPUs.
namespace jobfit::service {

/// GET /api/v1/gpus. Parameters: cluster, node, flagged and since.
Result<net::Response> gpus_route(const Call& call);

Json card_json(const store::StoredCard& stored, Time now);

/// The active flags, in Prometheus's text format.
Result<std::string> gpu_metrics(store::Store& store, Time now);

}  // namespace jobfit::service
