#pragma once

#include "service/call.h"
#include "service/series_match.h"

// Reading the series of one attempt, a node at a time, since all of them may not fit in memory.
namespace jobfit::service {

/// The last attempt that has begun of the job that the call names, if the caller may see it. It
/// heeds the parameters `cluster` and `submit`.
Result<store::StoredJob> find_attempt(const Call& call);

/// The streams of one node of streams_of(), in the order of their beginnings, and none without
/// samples. They are of one observer: the agent, unless it has missed much of the run.
Result<std::vector<Chunk>> read_node(store::Store& store, const NodeStreams::mapped_type& streams,
                                     Instant from = Instant::min(), Instant until = Instant::max());

}  // namespace jobfit::service
