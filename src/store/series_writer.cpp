#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/series_codec.h"
#include "store/series_rows.h"

namespace jobfit::store {
namespace {

/// Enough that a block's fixed cost is small, and few enough that several fit a page.
constexpr size_t kBlockSamples = 128;
/// Samples and steps: more than this in one row are sealed at once, which bounds a gathering.
constexpr size_t kMostInRow = 2000;

/// Half an hour of pushes, more or less, so that nodes that start together do not seal together.
int64_t rows_before_sealing(RecentKeys keys) {
  return 48 + keys.first / 256 % 32;
}

size_t weight_of(const Chunk& chunk) {
  return 1 + chunk.samples.size() + chunk.steps.size();
}

size_t weight_of(const Batch& batch) {
  size_t weight = 0;
  for (const Chunk& chunk : batch) {
    weight += weight_of(chunk);
  }
  return weight;
}

Instant latest_in(const Chunk& chunk) {
  return chunk.samples.empty() ? chunk.stream.began : chunk.samples.back().at;
}

Status drop_sealed_samples(Database& database, int64_t key, std::vector<Sample>& samples) {
  if (samples.empty()) {
    return {};
  }
  TRY_ASSIGN(const auto sealed, read_blocks(database, key, samples.front().at, samples.back().at));
  std::set<Instant> times;
  for (const Sample& sample : sealed) {
    times.insert(sample.at);
  }
  std::erase_if(samples, [&](const Sample& sample) { return times.contains(sample.at); });
  return {};
}

Status seal(Database& database, int64_t key, Chunk& chunk) {
  const int64_t latest = millis_of(latest_in(chunk));
  TRY(drop_sealed_samples(database, key, chunk.samples));
  const size_t count = chunk.samples.size();
  const size_t blocks = count == 0 ? 0 : std::max<size_t>(count / kBlockSamples, 1);
  for (size_t block = 0; block < blocks; ++block) {
    const auto edge = [&](size_t number) {
      return std::move_iterator(chunk.samples.begin()) +
             static_cast<int64_t>(count * number / blocks);
    };
    Batch batch(1);
    std::vector<Sample>& samples = batch.front().samples;
    samples.assign(edge(block), edge(block + 1));
    TRY(database.run("INSERT INTO series_blocks VALUES (?, ?, ?, ?)",
                     {key, millis_of(samples.front().at), millis_of(samples.back().at),
                      Blob{formats::encode_rounded(batch)}}));
  }
  Batch steps(1);
  TRY_ASSIGN(steps.front().steps, read_steps(database, key));
  append({.steps = std::move(chunk.steps)}, steps.front());
  tidy(steps.front());
  return database.run(
      "UPDATE series_streams SET steps = ?, "
      "latest_ms = CASE WHEN latest_ms < ? THEN ? ELSE latest_ms END WHERE seq = ?",
      {Blob{formats::encode_batch(steps)}, latest, latest, key});
}

Status insert_recent(Database& database, int64_t key, const Batch& batch) {
  return database.run("INSERT INTO series_recent VALUES (?, ?)",
                      {key, Blob{formats::encode_batch(batch)}});
}

/// Merges a node's recent rows and `incoming`. It seals all the streams, or else those that have
/// ended or fill a block, and leaves the others in one row.
Status gather(Database& database, RecentKeys keys, Batch incoming, bool all) {
  TRY_ASSIGN(Batch recent, read_recent(database, keys));
  std::ranges::move(incoming, std::back_inserter(recent));
  std::map<int64_t, Chunk> streams;
  for (Chunk& chunk : recent) {
    Chunk& whole = streams[key_of(chunk.stream)];
    whole.stream = chunk.stream;
    append(std::move(chunk), whole);
  }
  TRY(database.run("DELETE FROM series_recent WHERE seq BETWEEN ? AND ?", {keys.first, keys.last}));
  Batch rest;
  size_t weight = 0;
  for (auto& [key, chunk] : streams) {
    tidy(chunk);
    const size_t more = weight_of(chunk);
    if (all || chunk.last || more > kBlockSamples || weight + more > 8 * kMostInRow) {
      TRY(seal(database, key, chunk));
    } else {
      weight += more;
      rest.push_back(std::move(chunk));
    }
  }
  return rest.empty() ? Status() : insert_recent(database, keys.first, rest);
}

/// Writes to the stream's row only if there is news. Makes `last` true if it ended earlier.
Status note_stream(Database& database, Chunk& chunk) {
  const Stream& stream = chunk.stream;
  const int64_t key = key_of(stream);
  TRY_ASSIGN(const auto known, select_streams(database, "WHERE seq = ?", {key}));
  if (known.empty()) {
    // Due from the first, as its job may have ended long ago.
    return database.run(
        "INSERT INTO series_streams (seq, observer, cluster, node, job_id, began_ms, latest_ms, "
        "ended, due) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1)",
        {key, static_cast<int64_t>(stream.observer), std::string_view(stream.cluster),
         std::string_view(stream.node), std::string_view(stream.job_id), millis_of(stream.began),
         millis_of(latest_in(chunk)), int64_t{chunk.last ? 1 : 0}});
  }
  const StoredStream& stored = known.front();
  chunk.last = chunk.last || stored.ended;
  // An observer may find the job's number only after it has sent a SLUID.
  const bool numbered = all_digits(stream.job_id) && !all_digits(stored.stream.job_id);
  if (!chunk.last && !stored.job && !numbered) {
    return {};
  }
  return database.run(
      "UPDATE series_streams SET job_id = ?, ended = ?, due = due + 1 WHERE seq = ?",
      {std::string_view((numbered ? stream : stored.stream).job_id), int64_t{chunk.last ? 1 : 0},
       key});
}

Status add_of_node(Database& database, std::string_view node, Batch batch) {
  for (Chunk& chunk : batch) {
    TRY(note_stream(database, chunk));
  }
  const RecentKeys keys = recent_keys(node);
  TRY_ASSIGN(const auto last, database.integer("SELECT seq FROM series_recent WHERE seq BETWEEN ? "
                                               "AND ? ORDER BY seq DESC LIMIT 1",
                                               {keys.first, keys.last}));
  const int64_t next = last ? *last + 1 : keys.first;
  const bool full = next - keys.first >= rows_before_sealing(keys) || weight_of(batch) > kMostInRow;
  if (full || std::ranges::any_of(batch, &Chunk::last)) {
    return gather(database, keys, std::move(batch), full);
  }
  return insert_recent(database, next, batch);
}

Status drop_if_over(Database& database, const StoredStream& stored, int64_t edge) {
  // Sealing shows if it has later samples, and leaves none of it among the recent rows.
  TRY(stored.ended ? Status() : gather(database, recent_keys(stored.stream.node), {}, true));
  TRY_ASSIGN(const auto latest,
             database.integer("SELECT latest_ms FROM series_streams WHERE seq = ?", {stored.key}));
  if (latest < edge) {
    TRY(database.run("DELETE FROM series_blocks WHERE stream = ?", {stored.key}));
    TRY(database.run("DELETE FROM series_streams WHERE seq = ?", {stored.key}));
  }
  return {};
}

}  // namespace

Status add_series(Database& database, const Batch& batch) {
  std::map<std::string_view, Batch> nodes;
  for (const Chunk& chunk : batch) {
    if (chunk.cards.empty()) {
      nodes[chunk.stream.node].push_back(chunk);
    }
  }
  for (auto& [node, chunks] : nodes) {
    TRY(add_of_node(database, node, std::move(chunks)));
  }
  return {};
}

Result<int64_t> drop_streams(Database& database, Instant before, int64_t most) {
  const int64_t edge = millis_of(before);
  TRY_ASSIGN(
      const auto streams,
      select_streams(database, "WHERE latest_ms < ? ORDER BY latest_ms LIMIT ?", {edge, most}));
  for (const StoredStream& stored : streams) {
    TRY(drop_if_over(database, stored, edge));
  }
  return std::ssize(streams);
}

Status trim_stream(Database& database, const StoredStream& stored, Instant before) {
  TRY(stored.latest < before ? drop_if_over(database, stored, millis_of(before)) : Status());
  return database.run("DELETE FROM series_blocks WHERE stream = ? AND last_ms < ?",
                      {stored.key, millis_of(before)});
}

}  // namespace jobfit::store
