#include "service/series_match.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/hostlist.h"

namespace jobfit::service {
namespace {

using store::StoredJob;
using store::StoredStream;

/// How far a node's clock may be behind the controller's.
constexpr Seconds kEarly(30);
/// Short, as the next attempt may begin soon after.
constexpr Seconds kLate(5);

struct Attempt {
  StoredJob stored;
  /// Empty if they are not known.
  std::set<std::string> hosts;
};

Result<std::vector<Attempt>> select_attempts(store::Store& store, std::string_view clauses,
                                             std::initializer_list<store::Value> parameters) {
  std::vector<Attempt> attempts;
  TRY(store::select_jobs(store.database(), clauses, parameters, [&](StoredJob&& stored) {
    const auto hosts =
        formats::expand_hosts(stored.job.node_list).value_or(std::vector<std::string>());
    attempts.push_back({std::move(stored), {hosts.begin(), hosts.end()}});
    return Status();
  }));
  return attempts;
}

Result<std::vector<Attempt>> attempts_numbered(store::Store& store, std::string_view number) {
  return select_attempts(store, "WHERE (id = ? AND raw_id IS NULL) OR raw_id = ?",
                         {number, number});
}

bool may_be_of(const Stream& stream, const Attempt& attempt) {
  const Job& job = attempt.stored.job;
  if (!job.start || stream.began < *job.start - kEarly ||
      (job.end && stream.began > *job.end + kLate)) {
    return false;
  }
  // Without the cluster, only the node tells one cluster's job from another's.
  return !stream.cluster.empty() && !job.cluster.empty()
             ? same_letters(stream.cluster, job.cluster)
             : attempt.hosts.empty() || attempt.hosts.contains(stream.node);
}

/// One on the stream's node; then the last to have begun by then, or else the first after.
const Attempt* best_for(const Stream& stream, const std::vector<Attempt>& attempts) {
  const auto rank = [&](const Attempt& attempt) {
    const Millis since = stream.began - attempt.stored.job.start.value_or(Time());
    return std::tuple(!attempt.hosts.contains(stream.node), since < -Seconds(1), abs(since));
  };
  const Attempt* best = nullptr;
  for (const Attempt& attempt : attempts) {
    if (may_be_of(stream, attempt) && (best == nullptr || rank(attempt) < rank(*best))) {
      best = &attempt;
    }
  }
  return best;
}

}  // namespace

Result<std::optional<StoredJob>> attempt_of(store::Store& store, const Stream& stream) {
  TRY_ASSIGN(const auto attempts, attempts_numbered(store, stream.job_id));
  const Attempt* best = best_for(stream, attempts);
  return best == nullptr ? std::nullopt : std::optional(best->stored);
}

Result<std::optional<StoredJob>> attempt_by_time(store::Store& store, const StoredStream& stored) {
  // No index orders jobs by time, so only the latest are looked through.
  constexpr int64_t kLookBack = 50'000;
  const auto seconds = [](Instant at) { return floor<Seconds>(at).time_since_epoch().count(); };
  const int64_t began = seconds(stored.stream.began);
  const int64_t ended = seconds(stored.latest);
  const int64_t slack = kEarly.count();
  TRY_ASSIGN(const int64_t rows, store.job_count());
  TRY_ASSIGN(const auto attempts,
             select_attempts(
                 store, "WHERE seq >= ? AND start BETWEEN ? AND ? AND ended BETWEEN ? AND ?",
                 {rows - kLookBack, began - slack, began + slack, ended - slack, ended + slack}));
  std::vector<StoredJob> free;
  for (const Attempt& attempt : attempts) {
    if (attempt.hosts.contains(stored.stream.node) && may_be_of(stored.stream, attempt)) {
      TRY_ASSIGN(NodeStreams streams, streams_of(store, attempt.stored));
      if (std::ranges::none_of(streams[stored.stream.node], [&](const StoredStream& other) {
            return other.stream.observer == stored.stream.observer;
          })) {
        free.push_back(attempt.stored);
      }
    }
  }
  return free.size() == 1 ? std::optional(free.front()) : std::nullopt;
}

Result<NodeStreams> streams_of(store::Store& store, const StoredJob& attempt) {
  TRY_ASSIGN(const auto attempts, attempts_numbered(store, number_of(attempt.job)));
  TRY_ASSIGN(auto streams, store::streams_named(store.database(), number_of(attempt.job)));
  std::ranges::sort(streams, {}, [](auto& each) { return std::pair(each.stream.began, each.key); });
  NodeStreams listed;
  NodeStreams others;
  for (const StoredStream& each : streams) {
    if (const Attempt* best = best_for(each.stream, attempts);
        best != nullptr && best->stored.row == attempt.row) {
      (best->hosts.contains(each.stream.node) ? listed : others)[each.stream.node].push_back(each);
    }
  }
  // A node under a second name would count twice.
  return listed.empty() ? others : listed;
}

}  // namespace jobfit::service
