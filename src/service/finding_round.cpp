#include "service/finding_round.h"

#include <algorithm>

#include "base/text.h"
#include "insight/gpu_totals.h"
#include "service/event_documents.h"
#include "service/findings.h"
#include "service/job_series.h"
#include "store/events.h"
#include "store/gpus.h"
#include "store/nodes.h"
#include "store/told.h"
#include "store/values.h"

namespace jobfit::service {
namespace {

using store::StoredJob;

constexpr int64_t kJobsAtOnce = 500;

/// What is found is gathered first, so that the long part keeps no writer waiting.
class News {
 public:
  News(store::Store& store, const Settings& settings)
      : store_(store), database_(store.database()), settings_(settings) {}

  Status look_at(Examiner& examiner, const StoredJob& attempt) {
    TRY(attempt.job.request.gpus > 1 ? find_stragglers(attempt) : Status());
    std::vector<insight::GpuMark> marks;
    TRY_ASSIGN(auto findings, examiner.examine(attempt, &marks));
    TRY(attempt.job.request.gpus > 0 ? note_marks(attempt.row, marks) : Status());
    for (insight::Finding& finding : findings) {
      TRY_ASSIGN(const bool told, store::has_finding_mark(database_, attempt.row, finding.id));
      if (!told) {
        findings_.emplace_back(attempt.row, std::move(finding));
      }
    }
    return {};
  }

  Status save() {
    if (findings_.empty() && cards_.empty() && marks_.empty()) {
      return {};
    }
    TRY_ASSIGN(auto transaction, store::Transaction::begin(database_, store::Access::kWrite));
    for (const store::StoredCard& card : cards_) {
      TRY(store::save_card(database_, card));
    }
    for (const auto& [row, marks] : marks_) {
      TRY(store::replace_gpu_marks(database_, row, marks));
    }
    TRY_ASSIGN(const auto stored, store::read_feed(database_));
    store::Feed feed = stored.value_or(store::Feed());
    for (const auto& [row, finding] : findings_) {
      TRY(tell(feed, row, finding));
    }
    TRY(store::save_feed(database_, feed));
    return transaction.commit();
  }

 private:
  Status note_marks(int64_t row, std::span<const insight::GpuMark> found) {
    std::vector<store::StoredMark> marks;
    for (const insight::GpuMark& each : found) {
      marks.push_back({row, each.uuid, std::string(each.mark)});
    }
    TRY_ASSIGN(const auto known, store::read_gpu_marks(database_, row));
    if (!std::ranges::is_permutation(marks, known)) {
      marks_[row] = std::move(marks);
    }
    return {};
  }

  Status find_stragglers(const StoredJob& attempt) {
    TRY_ASSIGN(const NodeStreams nodes, streams_of(store_, attempt));
    insight::GpuSum sum;
    for (const auto& [node, stored] : nodes) {
      TRY_ASSIGN(const auto streams, read_node(store_, stored));
      for (const Chunk& stream : streams) {
        sum.add(stream);
      }
    }
    for (auto& [node, card] : insight::stragglers(attempt.job, sum.totals())) {
      cards_.push_back({attempt.job.cluster, std::move(node), std::move(card)});
    }
    return {};
  }

  Status tell(store::Feed& feed, int64_t row, const insight::Finding& finding) {
    TRY_ASSIGN(const Job job, store_.job_at(row));
    TRY_ASSIGN(const auto mark, store::find_mark(database_, job.id));
    // The queue's poll is ahead of the store's records, and no finding is to follow `ended`.
    const bool runs_in_feed = job.cluster == feed.cluster && mark &&
                              mark->stage == store::JobMark::Stage::kRunning &&
                              mark->submit <= job.submit;
    if (job.state != State::kRunning || (feed.polls > 0 && !runs_in_feed)) {
      return {};
    }
    const Time now = current_time();
    TRY_ASSIGN(const bool fresh, store::mark_finding(database_, row, finding.id, now));
    if (!fresh) {
      return {};
    }
    const int64_t cursor = ++feed.cursor;
    return store::add_event(database_,
                            {cursor, std::string(kFindingEvent),
                             finding_event_json(cursor, now, job, mark ? mark->need : "",
                                                compact(finding_json(finding, settings_.prices)))},
                            now);
  }

  store::Store& store_;
  store::Database& database_;
  const Settings& settings_;
  /// With their jobs' rows.
  std::vector<std::pair<int64_t, insight::Finding>> findings_;
  std::vector<store::StoredCard> cards_;
  /// Of the jobs whose marks have changed.
  std::map<int64_t, std::vector<store::StoredMark>> marks_;
};

Result<std::vector<StoredJob>> running_from(store::Store& store, int64_t row) {
  std::vector<StoredJob> jobs;
  TRY(store::select_jobs(
      store.database(), "WHERE ended IS NULL AND seq >= ? AND state = ? ORDER BY seq LIMIT ?",
      {row, store::stored(State::kRunning), kJobsAtOnce}, [&](StoredJob&& stored) {
        jobs.push_back(std::move(stored));
        return Status();
      }));
  return jobs;
}

}  // namespace

Status FindingRound::step(store::Store& store, const Settings& settings, Millis budget) {
  if (next_row_ == 0) {
    if (std::chrono::steady_clock::now() < next_round_) {
      return fault_;
    }
    next_round_ = deadline_in(settings.sync_interval);
    earlier_fault_ = std::exchange(fault_, {});
  }
  TRY_ASSIGN(const auto jobs, running_from(store, next_row_));
  if (jobs.empty()) {
    next_row_ = 0;
    return fault_;
  }
  TRY_ASSIGN(Examiner examiner, Examiner::open(store, settings));
  News news(store, settings);
  const Deadline deadline = deadline_in(budget);
  size_t done = 0;
  do {
    const StoredJob& attempt = jobs[done++];
    const Status looked =
        news.look_at(examiner, attempt).within("job " + printable(attempt.job.id));
    if (!looked.ok() && looked.error().cause == Cause::kBusy) {
      return looked.error();
    }
    fault_ = fault_.ok() ? looked : fault_;
  } while (done < jobs.size() && std::chrono::steady_clock::now() < deadline);
  TRY(news.save());
  const bool round_over = done == jobs.size() && std::ssize(jobs) < kJobsAtOnce;
  next_row_ = round_over ? 0 : jobs[done - 1].row + 1;
  return fault_.ok() && !round_over ? earlier_fault_ : fault_;
}

}  // namespace jobfit::service
