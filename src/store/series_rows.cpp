#include "store/series_rows.h"

#include <algorithm>
#include <map>

#include "base/hash.h"
#include "formats/series_codec.h"

namespace jobfit::store {
namespace {

constexpr size_t kMostSteps = 1000;

Result<Batch> select_chunks(Database& database, std::string_view sql,
                            std::initializer_list<Value> parameters) {
  Batch all;
  TRY(database.query(sql, parameters, [&](Values row) -> Status {
    auto batch = formats::decode_batch(bytes_in(row[0]));
    if (!batch.ok()) {
      return fail("the store's series cannot be read: {}", batch.error().message);
    }
    std::ranges::move(*batch, std::back_inserter(all));
    return {};
  }));
  return all;
}

Chunk joined(Batch batch) {
  Chunk all;
  for (Chunk& chunk : batch) {
    append(std::move(chunk), all);
  }
  return all;
}

/// A step's figures only rise, so the highest are the latest.
void tidy_steps(std::vector<StepUse>& steps) {
  std::map<std::string, StepUse> by_name;
  for (const StepUse& step : steps) {
    StepUse& kept = by_name[step.name];
    kept = {step.name, std::max(kept.cpu, step.cpu), std::max(kept.peak_memory, step.peak_memory),
            std::max(kept.oom_kills, step.oom_kills)};
  }
  steps.clear();
  for (auto& [name, step] : by_name) {
    steps.push_back(std::move(step));
  }
  if (steps.size() > kMostSteps) {
    std::ranges::stable_sort(steps, std::greater(), [](const StepUse& step) {
      return std::pair(step.oom_kills > 0, step.peak_memory);
    });
    steps.resize(kMostSteps);
  }
  std::ranges::sort(steps, {}, [](const StepUse& step) {
    return std::pair(step.name.size(), std::string_view(step.name));
  });
}

}  // namespace

int64_t key_of(const Stream& stream) {
  return static_cast<int64_t>(Hash().with(stream.node).with(stream.id).value() >> 1);
}

RecentKeys recent_keys(std::string_view node) {
  const auto first = static_cast<int64_t>(Hash().with(node).value() >> 9 << 8);
  return {first, first + 255};
}

Result<std::vector<StoredStream>> select_streams(Database& database, std::string_view clauses,
                                                 std::initializer_list<Value> parameters) {
  std::vector<StoredStream> streams;
  const std::string sql = fmt::format(
      "SELECT seq, observer, cluster, node, job_id, began_ms, latest_ms, ended, job, due "
      "FROM series_streams {}",
      clauses);
  TRY(database.query(sql, parameters, [&](Values row) {
    const auto number = [&](size_t place) { return integer_in(row[place]).value_or(0); };
    streams.push_back({.key = number(0),
                       .stream = {.observer = static_cast<Stream::Observer>(number(1)),
                                  .cluster = std::string(bytes_in(row[2])),
                                  .node = std::string(bytes_in(row[3])),
                                  .job_id = std::string(bytes_in(row[4])),
                                  .began = instant_in(row[5])},
                       .latest = instant_in(row[6]),
                       .ended = number(7) != 0,
                       .job = integer_in(row[8]),
                       .due = number(9)});
    return Status();
  }));
  return streams;
}

Result<Batch> read_recent(Database& database, RecentKeys keys) {
  return select_chunks(database,
                       "SELECT packed FROM series_recent WHERE seq BETWEEN ? AND ? ORDER BY seq",
                       {keys.first, keys.last});
}

Result<std::vector<Sample>> read_blocks(Database& database, int64_t key, Instant from,
                                        Instant until) {
  TRY_ASSIGN(Batch blocks, select_chunks(database,
                                         "SELECT packed FROM series_blocks "
                                         "WHERE stream = ? AND first_ms <= ? AND last_ms >= ?",
                                         {key, millis_of(until), millis_of(from)}));
  return joined(std::move(blocks)).samples;
}

Result<std::vector<StepUse>> read_steps(Database& database, int64_t key) {
  TRY_ASSIGN(
      Batch rows,
      select_chunks(database,
                    "SELECT steps FROM series_streams WHERE seq = ? AND steps IS NOT NULL", {key}));
  return joined(std::move(rows)).steps;
}

void append(Chunk&& more, Chunk& chunk) {
  std::ranges::move(more.samples, std::back_inserter(chunk.samples));
  std::ranges::move(more.steps, std::back_inserter(chunk.steps));
  more.samples = std::vector<Sample>();
  chunk.last = chunk.last || more.last;
}

void tidy(Chunk& chunk) {
  std::vector<Sample>& samples = chunk.samples;
  if (!std::ranges::is_sorted(samples, {}, &Sample::at)) {
    std::ranges::stable_sort(samples, {}, &Sample::at);
  }
  samples.erase(std::ranges::unique(samples, {}, &Sample::at).begin(), samples.end());
  tidy_steps(chunk.steps);
}

}  // namespace jobfit::store
