#include "service/event_poll.h"

#include <algorithm>

#include "job/merge.h"
#include "service/event_documents.h"
#include "service/event_needs.h"
#include "service/pulses.h"
#include "service/site.h"
#include "store/cursors.h"
#include "store/values.h"

namespace jobfit::service {
namespace {

using store::JobMark;
using JobStage = JobMark::Stage;

// Bounds on one poll's work. What is left over waits for the next, but for the need of an event.
constexpr int64_t kMostNewRows = 20'000;
constexpr size_t kMostAsked = 200;

/// How long accounting has to say what became of a job that the controller has forgotten.
constexpr Seconds kPollPatience{600};

struct Subject : Sighting {
  std::optional<JobMark> before;
  std::optional<JobMark> mark;
  /// The store has a new row for it.
  bool fresh = false;
  /// Accounting was asked about it in this poll.
  bool asked = false;
};

struct Told {
  Event event;
  Subject* subject = nullptr;
  /// Its time, but never before the job's previous event.
  Time order;
};

bool is_array(std::string_view key) {
  return key.ends_with('_');
}

class Poll {
 public:
  Poll(store::Store& store, const Settings& settings, const Look& look, store::Feed feed)
      : store_(store),
        database_(store.database()),
        settings_(settings),
        look_(look),
        feed_(std::move(feed)),
        needs_(store, settings) {}

  Status run() {
    TRY(gather());
    TRY(read_records());
    TRY_ASSIGN(const auto cursors, store::sync_cursors(database_));
    for (const store::SyncCursor& cursor : cursors) {
      if (cursor.cluster == feed_.cluster && cursor.user.empty()) {
        synced_until_ = cursor.read_until;
      }
    }
    // An array's key sorts before those of its elements.
    for (auto& [key, subject] : subjects_) {
      TRY(follow(key, subject));
    }
    std::ranges::stable_sort(told_, {}, &Told::order);
    return save();
  }

 private:
  Result<Subject*> subject_for(const std::string& key) {
    const auto [place, added] = subjects_.try_emplace(key);
    if (added) {
      TRY_ASSIGN(place->second.before, store::find_mark(database_, key));
      place->second.mark = place->second.before;
    }
    return &place->second;
  }

  /// Finds the jobs that may have news: those not ended, those in the queue, and those that sync
  /// has added.
  Status gather() {
    TRY_ASSIGN(const auto marks, store::open_marks(database_));
    for (const JobMark& mark : marks) {
      subjects_[mark.key] = {.before = mark, .mark = mark};
    }
    for (const slurm::WatchedJob& seen : look_.jobs) {
      TRY_ASSIGN(Subject* const subject,
                 subject_for(seen.job.id + (seen.array_tasks.empty() ? "" : "_")));
      if (subject->queued == nullptr || is_active(seen.job.state)) {
        subject->queued = &seen;
      }
    }
    const int64_t from = feed_.next_row;
    feed_.next_row = std::clamp(look_.stored_jobs, from, from + kMostNewRows);
    return store::select_jobs(
        database_,
        "WHERE seq >= ? AND seq < ? AND cluster = ? AND coalesce(ended, start, submit) >= ?",
        {from, feed_.next_row, store::stored(feed_.cluster), store::stored(feed_.horizon)},
        [&](store::StoredJob&& stored) -> Status {
          TRY_ASSIGN(Subject* const subject, subject_for(stored.job.id));
          subject->fresh = true;
          return {};
        });
  }

  Status read_records() {
    std::vector<std::string> ids;
    Time since = look_.taken;
    for (auto& entry : subjects_) {
      Subject& subject = entry.second;
      const auto& mark = subject.mark;
      const auto* queued = subject.queued;
      const bool open = mark && mark->stage != JobStage::kEnded;
      const bool requeued = queued != nullptr && is_requeued(mark, *queued);
      const bool wanted = queued == nullptr
                              ? open || subject.fresh
                              : requeued || queued->completing || (mark && mark->unexplained);
      if (feed_.polls == 0 || is_array(entry.first) || !wanted) {
        continue;
      }
      TRY(store::select_jobs(database_, "WHERE id = ? AND cluster = ? ORDER BY submit, seq",
                             {store::stored(entry.first), store::stored(feed_.cluster)},
                             [&](store::StoredJob&& stored) {
                               subject.records.push_back(std::move(stored.job));
                               return Status();
                             }));
      // The next sync would tell too, but out of order, and never of a job that was always held.
      const bool ended = !subject.records.empty() && mark &&
                         subject.records.back().submit >= mark->submit &&
                         !is_active(subject.records.back().state) &&
                         subject.records.back().state != State::kRequeued;
      const bool vanished = queued == nullptr && open && !mark->missing_since && !ended;
      if ((requeued || vanished) && ids.size() < kMostAsked) {
        subject.asked = true;
        ids.push_back(entry.first);
        since = std::min(since, mark ? mark->submit : feed_.horizon);
      }
    }
    for (const Job& job : ids.empty() ? std::vector<Job>() : look_.attempts(ids, since)) {
      if (const auto found = subjects_.find(job.id); found != subjects_.end()) {
        add_record(found->second.records, job);
      }
    }
    return {};
  }

  static void add_record(std::vector<Job>& records, const Job& job) {
    for (Job& record : records) {
      if (same_attempt(record, job)) {
        record = merge(record, job);
        return;
      }
    }
    records.insert(std::ranges::upper_bound(records, job.submit, {}, &Job::submit), job);
  }

  Status follow(const std::string& key, Subject& subject) {
    if (is_array(key) && subject.queued == nullptr) {
      // Its last element has started, and the elements speak for themselves.
      subject.mark->stage = JobStage::kEnded;
      return {};
    }
    if (!subject.mark && subject.queued != nullptr && !is_active(subject.queued->job.state) &&
        subject.queued->job.end < feed_.horizon) {
      return {};
    }
    std::vector<Event> events = advance(subject.mark, subject, look_.taken);
    if (!subject.mark) {
      return {};
    }
    subject.mark->key = key;
    if (subject.queued == nullptr && subject.mark->stage != JobStage::kEnded) {
      miss(subject, events);
    }
    Time order;
    for (Event& event : events) {
      order = std::max(order, event.at);
      Subject* about = &subject;
      if (event.kind == EventKind::kSubmitted && !array_of(key).empty()) {
        TRY_ASSIGN(about, announce_array(event));
      }
      // The first poll only learns how things stand. Jobs with a mark have nothing old to tell.
      const bool known = about == &subject && subject.before;
      if (about != nullptr && feed_.polls > 0 && (event.at >= feed_.horizon || known)) {
        told_.push_back({std::move(event), about, order});
      }
    }
    return {};
  }

  /// An array is submitted once. Turns an element's submission into that, or gives null.
  Result<Subject*> announce_array(Event& event) {
    const std::string id(array_of(event.job.id));
    TRY_ASSIGN(Subject* const array, subject_for(id + "_"));
    const Request& request = event.job.request;
    if (array->mark && array->mark->user == request.user &&
        (array->mark->name == request.name || array->mark->submit == event.at)) {
      return nullptr;
    }
    array->mark = {id + "_", request.user, request.name, event.at, 0, JobStage::kEnded};
    event.job.id = id;
    event.job.raw_id.clear();
    return array;
  }

  /// Ends, in an unknown state, a job of which neither the controller nor accounting knows.
  void miss(Subject& subject, std::vector<Event>& events) const {
    JobMark& mark = *subject.mark;
    if (subject.asked && !mark.missing_since) {
      mark.missing_since = look_.taken;
    }
    if (mark.missing_since && std::min(look_.taken, synced_until_.value_or(look_.taken)) >
                                  *mark.missing_since + kPollPatience) {
      mark.stage = JobStage::kEnded;
      events.push_back({EventKind::kEnded,
                        look_.taken,
                        {.id = mark.key,
                         .request = {.user = mark.user, .name = mark.name},
                         .submit = mark.submit}});
    }
  }

  const std::string& need_of(Subject& subject, const Job& job) {
    if (subject.mark->need.empty() && job.state != State::kUnknown) {
      subject.mark->need = needs_.of(job);
    }
    return subject.mark->need;
  }

  /// Numbers the events from after `cursor`, and brings the snapshot's up to them.
  std::vector<store::StoredEvent> number_events(int64_t cursor, Snapshot& snapshot) const {
    std::vector<store::StoredEvent> events;
    for (const Told& told : told_) {
      ++cursor;
      const auto* queued = told.subject->queued;
      events.push_back({cursor, std::string(kEventNames[static_cast<size_t>(told.event.kind)]),
                        event_json(cursor, told.event, queued != nullptr ? queued->array_tasks : "",
                                   told.subject->mark->need)});
    }
    snapshot.cursor = cursor;
    return events;
  }

  Status save() {
    for (const Told& told : told_) {
      need_of(*told.subject, told.event.job);
    }
    Snapshot snapshot = take_snapshot();
    std::vector<store::StoredEvent> events = number_events(feed_.cursor, snapshot);
    std::string snapshot_text = to_json(snapshot);

    TRY_ASSIGN(auto transaction, store::Transaction::begin(database_, store::Access::kWrite));
    TRY_ASSIGN(const auto latest, store::read_feed(database_));
    if (latest && latest->polls != feed_.polls) {
      return {};
    }
    if (latest) {
      feed_.expired = latest->expired;
      feed_.horizon = std::max(feed_.horizon, latest->horizon);
    }
    // Once the clock has been set back, a horizon that lies ahead would make all news old.
    feed_.horizon = std::min(feed_.horizon, look_.taken);
    // Findings have taken cursors meanwhile. Only then do writers wait for the texts.
    if (latest && latest->cursor != feed_.cursor) {
      events = number_events(latest->cursor, snapshot);
      snapshot_text = to_json(snapshot);
    }
    feed_.cursor = snapshot.cursor;
    ++feed_.polls;
    TRY(store::save_feed(database_, feed_));
    for (const store::StoredEvent& event : events) {
      TRY(store::add_event(database_, event, look_.taken));
    }
    // A mark must outlast the end that it tells of, which may be later than `taken`.
    const Time now = std::max(look_.taken, told_.empty() ? look_.taken : told_.back().order);
    for (const auto& [key, subject] : subjects_) {
      TRY(subject.mark != subject.before ? store::save_mark(database_, *subject.mark, now)
                                         : Status());
    }
    TRY(store::save_snapshot(database_, snapshot_text));
    TRY(store::save_slurm_nodes(database_,
                                slurm_nodes_of(feed_.cluster, look_.taken, look_.nodes)));
    return transaction.commit();
  }

  Snapshot take_snapshot() {
    Snapshot snapshot = {feed_.cluster, look_.taken, feed_.cursor, look_.nodes};
    for (auto& [key, subject] : subjects_) {
      const auto* queued = subject.queued;
      if (queued != nullptr && subject.mark && is_active(queued->job.state) &&
          !queued->completing) {
        snapshot.jobs.push_back({queued, need_of(subject, queued->job)});
      }
    }
    // No user has this name, so nobody's associations are read.
    if (auto site = load_site(store_, settings_, " "); site.ok()) {
      snapshot.site = *std::move(site);
    }
    return snapshot;
  }

  store::Store& store_;
  store::Database& database_;
  const Settings& settings_;
  const Look& look_;
  store::Feed feed_;
  Needs needs_;
  std::optional<Time> synced_until_;
  std::map<std::string, Subject> subjects_;
  std::vector<Told> told_;
};

}  // namespace

Status record_look(store::Store& store, const Settings& settings, const Look& look, int64_t polls) {
  TRY_ASSIGN(const auto stored, store::read_feed(store.database()));
  store::Feed feed = stored.value_or(store::Feed());
  if (feed.polls == 0) {
    feed.cluster = look.cluster;
    feed.next_row = look.stored_jobs;
    feed.horizon = look.taken;
  }
  return feed.polls == polls ? Poll(store, settings, look, feed).run() : Status();
}

}  // namespace jobfit::service
