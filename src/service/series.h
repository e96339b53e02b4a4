#pragma once

#include "job/series.h"
#include "service/call.h"

// Series, from their arrival to the job's record and the user.
namespace jobfit::service {

/// Within the caller's write transaction. A sample that is there already changes nothing. A batch
/// that can never be taken is wrong usage, and nothing of it is written.
Status ingest(store::Store& store, const Batch& batch);

/// Adds to ended jobs what their newly ended streams show, in transactions of its own. It does a
/// bounded amount, and returns the number of streams that it looked at: 0 when none is left.
Result<int64_t> join_series(store::Store& store);

/// After jobs were written: joins all the series that were waiting for them.
Status join_waiting_series(store::Store& store);

/// Drops, in transactions of its own, the streams that have no sample since `before`. What they
/// added to jobs stays.
Status expire_series(store::Store& store, Time before);
/// An agent cannot tell a batch pod from a service's. Of a container that no sync has recorded,
/// only the last hours are kept.
Status expire_unclaimed_series(store::Store& store, Time now);

/// GET /api/v1/jobs/{id}/series, for the last attempt that has begun. With no series, its "nodes"
/// are empty. Parameters: cluster, node, points, from and until.
Result<net::Response> series_route(const Call& call);

}  // namespace jobfit::service
