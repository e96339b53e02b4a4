#pragma once

#include "service/call.h"

// The feed of what happens to jobs, and the snapshot of the cluster. See docs/reference/server.md.
namespace jobfit::service {

/// Looks at the queue and the nodes once, and records what has happened since the last look, also
/// as far as only `sync` has seen it. It begins its own transactions.
Status watch_queue(store::Store& store, const Settings& settings);

/// Drops the events that were recorded before that time. It begins its own transaction.
Status expire_events(store::Store& store, Time before);

/// GET /api/v1/events?after=CURSOR&limit=N. Without `after`, from the oldest that is kept. The
/// status is 410 if events after the cursor have expired, or if the feed never gave that cursor.
Result<net::Response> events_route(const Call& call);

/// GET /api/v1/snapshot. The error is kNotFound until the queue has been watched.
Result<net::Response> snapshot_route(const Call& call);

/// The next events as server-sent events, or empty; it moves `after` past them. A negative `after`
/// is the oldest that is kept. The error is kNotFound where `events_route` answers 410.
Result<std::string> event_stream_text(store::Store& store, int64_t& after);

}  // namespace jobfit::service
