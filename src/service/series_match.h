#pragma once

#include <map>

#include "store/series.h"
#include "store/store.h"

// Which streams are of which attempt.
namespace jobfit::service {

/// The attempt that a stream is of, if the store has it.
Result<std::optional<store::StoredJob>> attempt_of(store::Store& store, const Stream& stream);

/// For a stream that is known by a SLUID alone: the one recent job that began and ended with it on
/// its node, and has no stream of its own there.
Result<std::optional<store::StoredJob>> attempt_by_time(store::Store& store,
                                                        const store::StoredStream& stored);

/// The id by which nodes know a job.
inline const std::string& number_of(const Job& job) {
  return job.raw_id.empty() ? job.id : job.raw_id;
}

/// By node, each in the order of their beginnings.
using NodeStreams = std::map<std::string, std::vector<store::StoredStream>>;
Result<NodeStreams> streams_of(store::Store& store, const store::StoredJob& attempt);

}  // namespace jobfit::service
