#pragma once

#include <vector>

#include "job/series.h"
#include "store/database.h"

// Series in the store. What a node pushes is kept as it came, in one row of `series_recent`: that
// touches one page, however many jobs it runs. When enough has gathered, or a stream ends, it is
// sealed: rounded, and moved to `series_blocks`, a stream to a row. A block never changes.
namespace jobfit::store {

struct StoredStream {
  int64_t key = 0;
  /// Without its id and uid.
  Stream stream;
  /// Its last sealed sample, or the last of its first chunk.
  Instant latest;
  bool ended = false;
  /// The row of the job that it has joined.
  std::optional<int64_t> job;
  int64_t due = 0;
};

/// Within a write transaction. The samples of each chunk must be in order. Reports on cards are
/// passed over.
Status add_series(Database& database, const Batch& batch);

/// The streams that name this job id.
Result<std::vector<StoredStream>> streams_named(Database& database, std::string_view job_id);

/// The samples from `from` to `until`, in order and once each, and all the steps.
Result<Chunk> read_stream(Database& database, const StoredStream& stored,
                          Instant from = Instant::min(), Instant until = Instant::max());

/// Some of the streams that wait for a join.
Result<std::vector<StoredStream>> due_streams(Database& database, int64_t most);
/// Makes due the streams for which the store may by now have an ended job. Those that are not
/// named by a number are tried only if they have a sample after `unnumbered_since`.
Status mark_waiting_streams(Database& database, Instant unnumbered_since);
/// Up to `most` streams that have joined no job, and whose last sample is in that span.
Result<std::vector<StoredStream>> unjoined_streams(Database& database, Instant from, Instant until,
                                                   int64_t most);
/// Saves the stream's job and job id. It stays due if it has changed since it was read.
Status settle_stream(Database& database, const StoredStream& stored);

/// Within a write transaction, looks at up to `most` streams that seem to have no sample since
/// `before`, and drops those that have none. Returns how many it looked at.
Result<int64_t> drop_streams(Database& database, Instant before, int64_t most);

/// The streams of containers that began before then, and that are of no job in the store.
Result<std::vector<StoredStream>> unclaimed_streams(Database& database, Instant before);
/// Within a write transaction, drops its blocks from before then, and the stream if that is all.
Status trim_stream(Database& database, const StoredStream& stored, Instant before);

}  // namespace jobfit::store
