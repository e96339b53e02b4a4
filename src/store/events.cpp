#include "store/events.h"

#include "formats/compression.h"
#include "store/values.h"

namespace jobfit::store {
namespace {

static_assert(static_cast<int>(JobMark::Stage::kEnded) == 4, "the index event_marks_open has it");

Result<std::vector<JobMark>> select_marks(Database& database, std::string_view condition,
                                          std::initializer_list<Value> parameters) {
  std::vector<JobMark> marks;
  TRY(database.query(fmt::format(R"(SELECT job_key, "user", name, submit, restarts, stage,
                                    preempted, unexplained, missing_since, need
                                    FROM event_marks WHERE {})",
                                 condition),
                     parameters, [&](Values row) {
                       JobMark& mark = marks.emplace_back();
                       load(row[0], mark.key);
                       load(row[1], mark.user);
                       load(row[2], mark.name);
                       mark.submit = time_in(row[3]);
                       load(row[4], mark.restarts);
                       load(row[5], mark.stage);
                       load(row[6], mark.preempted);
                       load(row[7], mark.unexplained);
                       load(row[8], mark.missing_since);
                       load(row[9], mark.need);
                       return Status();
                     }));
  return marks;
}

}  // namespace

Result<std::optional<Feed>> read_feed(Database& database) {
  std::optional<Feed> found;
  TRY(database.query("SELECT cluster, polls, last_seq, expired_seq, next_row, horizon FROM feed",
                     {}, [&](Values row) {
                       Feed& feed = found.emplace(Feed{});
                       load(row[0], feed.cluster);
                       load(row[1], feed.polls);
                       load(row[2], feed.cursor);
                       load(row[3], feed.expired);
                       load(row[4], feed.next_row);
                       feed.horizon = time_in(row[5]);
                       return Status();
                     }));
  return found;
}

Status save_feed(Database& database, const Feed& feed) {
  TRY(database.run("DELETE FROM feed"));
  return database.run("INSERT INTO feed VALUES (?, ?, ?, ?, ?, ?)",
                      {stored(feed.cluster), feed.polls, feed.cursor, feed.expired, feed.next_row,
                       stored(feed.horizon)});
}

Result<std::vector<JobMark>> open_marks(Database& database) {
  return select_marks(database, "stage < 4", {});
}

Result<std::optional<JobMark>> find_mark(Database& database, std::string_view key) {
  TRY_ASSIGN(const auto marks, select_marks(database, "job_key = ?", {key}));
  return marks.empty() ? std::nullopt : std::optional(marks.front());
}

Status save_mark(Database& database, const JobMark& mark, Time now) {
  TRY(database.run("DELETE FROM event_marks WHERE job_key = ?", {stored(mark.key)}));
  return database.run(
      "INSERT INTO event_marks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {stored(mark.key), stored(mark.user), stored(mark.name), stored(mark.submit), mark.restarts,
       stored(mark.stage), int64_t{mark.preempted}, stored(mark.unexplained),
       stored(mark.missing_since), stored(mark.need), stored(now)});
}

Status add_event(Database& database, const StoredEvent& event, Time now) {
  return database.run("INSERT INTO events VALUES (?, ?, ?, ?)",
                      {event.cursor, stored(now), stored(event.kind), stored(event.text)});
}

Result<std::vector<StoredEvent>> events_after(Database& database, int64_t cursor, int64_t most) {
  std::vector<StoredEvent> events;
  TRY(database.query("SELECT seq, kind, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?",
                     std::initializer_list<Value>{cursor, most}, [&](Values row) {
                       StoredEvent& event = events.emplace_back();
                       load(row[0], event.cursor);
                       load(row[1], event.kind);
                       load(row[2], event.text);
                       return Status();
                     }));
  return events;
}

Status drop_events_before(Database& database, Time before) {
  TRY_ASSIGN(auto feed, read_feed(database));
  if (!feed) {
    return {};
  }
  // By cursor, so that a clock that was set back leaves no gap.
  TRY_ASSIGN(const auto first_kept,
             database.integer("SELECT seq FROM events WHERE recorded >= ? ORDER BY seq LIMIT 1",
                              {stored(before)}));
  feed->expired = first_kept ? *first_kept - 1 : feed->cursor;
  TRY(database.run("DELETE FROM events WHERE seq <= ?", {feed->expired}));

  constexpr std::string_view kOld = "FROM event_marks WHERE stage = 4 AND changed < ?";
  TRY_ASSIGN(const auto latest,
             database.integer(fmt::format("SELECT max(changed) {}", kOld), {stored(before)}));
  if (latest) {
    feed->horizon = std::max(feed->horizon, Time(Seconds(*latest + 1)));
    TRY(database.run(fmt::format("DELETE {}", kOld), {stored(before)}));
  }
  return save_feed(database, *feed);
}

// It is rewritten at every poll, and packs to a small part of its size.
Status save_snapshot(Database& database, std::string_view document) {
  const std::string packed = formats::compress(document, formats::Checksum::kWithout);
  TRY(database.run("DELETE FROM feed_snapshot"));
  return database.run("INSERT INTO feed_snapshot VALUES (?)", {Blob{packed}});
}

Result<std::optional<std::string>> read_snapshot(Database& database) {
  std::optional<std::string> document;
  TRY(database.query("SELECT packed FROM feed_snapshot", {}, [&](Values row) -> Status {
    auto unpacked = formats::decompress(bytes_in(row[0]), kGiB);
    if (!unpacked.ok() || !*unpacked) {
      return fail("the stored snapshot is damaged; the next poll replaces it");
    }
    document = *std::move(unpacked);
    return {};
  }));
  return document;
}

}  // namespace jobfit::store
