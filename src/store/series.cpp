#include "store/series.h"

#include "job/container_id.h"
#include "store/series_rows.h"
#include "store/values.h"

namespace jobfit::store {

Result<std::vector<StoredStream>> streams_named(Database& database, std::string_view job_id) {
  return select_streams(database, "WHERE job_id = ?", {job_id});
}

Result<Chunk> read_stream(Database& database, const StoredStream& stored, Instant from,
                          Instant until) {
  Chunk all{.stream = stored.stream, .last = stored.ended};
  TRY_ASSIGN(all.samples, read_blocks(database, stored.key, from, until));
  TRY_ASSIGN(all.steps, read_steps(database, stored.key));
  if (!stored.ended) {
    TRY_ASSIGN(Batch recent, read_recent(database, recent_keys(stored.stream.node)));
    for (Chunk& chunk : recent) {
      if (key_of(chunk.stream) == stored.key) {
        append(std::move(chunk), all);
      }
    }
  }
  std::erase_if(all.samples, [&](const Sample& each) { return each.at < from || each.at > until; });
  tidy(all);
  return all;
}

Result<std::vector<StoredStream>> due_streams(Database& database, int64_t most) {
  return select_streams(database, "WHERE due > 0 ORDER BY seq LIMIT ?", {most});
}

Result<std::vector<StoredStream>> unjoined_streams(Database& database, Instant from, Instant until,
                                                   int64_t most) {
  return select_streams(database, "WHERE job IS NULL AND latest_ms BETWEEN ? AND ? LIMIT ?",
                        {millis_of(from), millis_of(until), most});
}

Result<std::vector<StoredStream>> unclaimed_streams(Database& database, Instant before) {
  return select_streams(database,
                        "WHERE job IS NULL AND began_ms < ? AND length(job_id) = ? AND NOT EXISTS "
                        "(SELECT 1 FROM jobs WHERE jobs.raw_id = series_streams.job_id)",
                        {millis_of(before), int64_t{kContainerIdLength}});
}

Status mark_waiting_streams(Database& database, Instant unnumbered_since) {
  // Wider than the join's own test, so that this alone never keeps a stream from its job.
  const auto ended_with = [](std::string_view column) {
    return fmt::format(
        "EXISTS (SELECT 1 FROM jobs WHERE jobs.{} = series_streams.job_id AND "
        "series_streams.began_ms / 1000 BETWEEN jobs.start - 600 AND jobs.ended + 600)",
        column);
  };
  return database.run(
      fmt::format("UPDATE series_streams SET due = 1 WHERE job IS NULL AND due = 0 AND ({} OR {} "
                  "OR (job_id LIKE 's%' AND ended = 1 AND latest_ms > ?))",
                  ended_with("id"), ended_with("raw_id")),
      {millis_of(unnumbered_since)});
}

Status settle_stream(Database& database, const StoredStream& stored) {
  return database.run(
      "UPDATE series_streams SET job = ?, job_id = ?, "
      "due = CASE WHEN due = ? THEN 0 ELSE due END WHERE seq = ?",
      {store::stored(stored.job), std::string_view(stored.stream.job_id), stored.due, stored.key});
}

}  // namespace jobfit::store
