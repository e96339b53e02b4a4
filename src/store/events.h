#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/database.h"

// The event feed: its events, what they have told of each job, and the last snapshot.
namespace jobfit::store {

struct Feed {
  std::string cluster;
  /// Counts the polls, so that of two that overlap only one is recorded.
  int64_t polls = 0;
  /// Cursors count from 1 with no gaps. Those up to `expired` are gone.
  int64_t cursor = 0;
  int64_t expired = 0;
  /// The first row of `jobs` that has not been looked at.
  int64_t next_row = 0;
  /// What happened before this is old news: from before the first poll, or told and forgotten.
  Time horizon;
};

/// Before the first poll it is nullopt, or has only its cursors if findings have been told.
Result<std::optional<Feed>> read_feed(Database& database);
Status save_feed(Database& database, const Feed& feed);

/// What has been told of a job's latest attempt.
struct JobMark {
  /// Stores hold the numbers. kInterrupted has stopped, and is to be requeued.
  enum class Stage : uint8_t { kWaiting, kRunning, kSuspended, kInterrupted, kEnded };

  /// For an array as a whole, its id and '_'.
  std::string key;
  std::string user;
  std::string name;
  Time submit;
  int64_t restarts = 0;
  Stage stage = Stage::kWaiting;
  bool preempted = false;
  /// The submit time of an earlier attempt of which accounting has yet to say why it stopped.
  std::optional<Time> unexplained;
  /// When the controller was found to have forgotten a job that had not ended.
  std::optional<Time> missing_since;
  /// Its predicted need as JSON; empty if there is none yet.
  std::string need;

  bool operator==(const JobMark&) const = default;
};

/// Those of jobs that have not ended.
Result<std::vector<JobMark>> open_marks(Database& database);
Result<std::optional<JobMark>> find_mark(Database& database, std::string_view key);
Status save_mark(Database& database, const JobMark& mark, Time now);

struct StoredEvent {
  int64_t cursor = 0;
  std::string kind;
  /// JSON, on one line.
  std::string text;
};

Status add_event(Database& database, const StoredEvent& event, Time now);
Result<std::vector<StoredEvent>> events_after(Database& database, int64_t cursor, int64_t most);
/// Drops the events recorded before that time, and the marks of jobs that had ended by then.
Status drop_events_before(Database& database, Time before);

Status save_snapshot(Database& database, std::string_view document);
Result<std::optional<std::string>> read_snapshot(Database& database);

}  // namespace jobfit::store
