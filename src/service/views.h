#pragma once

#include "service/call.h"

// The routes behind the dashboard's pages. docs/reference/json.md has their keys.
namespace jobfit::service {

/// GET /api/v1/usage.
Result<net::Response> usage_route(const Call& call);

/// GET /api/v1/nodes and /api/v1/nodes/{id}.
Result<net::Response> nodes_route(const Call& call);
Result<net::Response> node_route(const Call& call);

/// GET /api/v1/model.
Result<net::Response> model_route(const Call& call);
/// Replays the latest history for that route, if that has not been done or enough jobs are new. It
/// takes from seconds to minutes, in transactions of its own.
Status replay_if_due(store::Store& store, const Settings& settings);

}  // namespace jobfit::service
