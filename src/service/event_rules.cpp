#include "service/event_rules.h"

#include <utility>

namespace jobfit::service {
namespace {

using store::JobMark;
using JobStage = JobMark::Stage;

/// The ends after which Slurm itself may run a job again.
bool may_be_requeued(State state) {
  return state == State::kRequeued || state == State::kPreempted || state == State::kNodeFail ||
         state == State::kBootFail;
}

/// As opposed to another job that has the same id, after ids wrapped around.
bool is_retry(const JobMark& mark, const Job& job) {
  return mark.user == job.request.user &&
         (mark.stage != JobStage::kEnded || mark.name == job.request.name);
}

/// A job that gives nodes back gets a new record, but is still the same attempt.
std::vector<Job> without_resizes(const std::vector<Job>& records) {
  std::vector<Job> attempts;
  bool resized = false;
  for (Job record : records) {
    if (resized) {
      record.submit = attempts.back().submit;
      record.start = attempts.back().start;
      attempts.pop_back();
    }
    resized = record.state == State::kResizing;
    record.state = resized ? State::kRunning : record.state;
    attempts.push_back(std::move(record));
  }
  return attempts;
}

class Teller {
 public:
  Teller(std::optional<JobMark>& mark, Time now) : mark_(mark), now_(now) {}

  /// `last` is false if the job is known to go on after this attempt.
  void record(const Job& job, bool last) {
    if (mark_ && job.submit < mark_->submit) {
      explain(job);
      return;
    }
    if (!mark_ || job.submit > mark_->submit) {
      begin(job, mark_ && is_retry(*mark_, job));
    }
    const bool final = job.state != State::kRequeued && (last || !may_be_requeued(job.state));
    progress(job, job.state == State::kPreempted ? job.end : std::nullopt, final);
  }

  void queued(const slurm::WatchedJob& seen) {
    const Job& job = seen.job;
    if (!mark_ || (seen.restarts == 0 && job.submit > mark_->submit)) {
      begin(job, false);
    }
    mark_->missing_since.reset();
    if (seen.completing) {
      return;
    }
    if (is_requeued(mark_, seen)) {
      begin(job, true);
    }
    mark_->restarts = seen.restarts;
    if (job.submit < mark_->submit) {
      return;
    }
    progress(job, job.state == State::kPreempted && !seen.preempted ? job.end : seen.preempted,
             true);
    // Accounting does not keep these, and the queue does not say when they were.
    if (mark_->stage == JobStage::kRunning && job.state == State::kSuspended) {
      reach(JobStage::kSuspended, EventKind::kSuspended, now_, job);
    } else if (mark_->stage == JobStage::kSuspended && job.state == State::kRunning) {
      reach(JobStage::kRunning, EventKind::kResumed, now_, job);
    }
  }

  std::vector<Event> events;

 private:
  void begin(const Job& job, bool again) {
    JobMark next = {.user = job.request.user, .name = job.request.name, .submit = *job.submit};
    if (again) {
      const bool explained = mark_->preempted || mark_->stage >= JobStage::kInterrupted;
      next.restarts = mark_->restarts + 1;
      next.unexplained =
          explained || mark_->submit == next.submit ? mark_->unexplained : mark_->submit;
      next.need = mark_->need;
    }
    mark_ = std::move(next);
    Job then = before_end(job, State::kPending);
    then.start.reset();
    then.node_list.clear();
    events.push_back({again ? EventKind::kRequeued : EventKind::kSubmitted, *job.submit, then});
  }

  void progress(const Job& job, std::optional<Time> preempted, bool final) {
    if (mark_->stage == JobStage::kEnded || job.state == State::kUnknown) {
      return;
    }
    // 22.05 may drop the start of an attempt that was preempted and requeued.
    const bool ran = (job.start && !job.node_list.empty()) || job.state == State::kPreempted;
    if (mark_->stage == JobStage::kWaiting && ran) {
      reach(JobStage::kRunning, EventKind::kStarted, job.start.value_or(job.end.value_or(now_)),
            before_end(job, State::kRunning));
    }
    if (preempted && !std::exchange(mark_->preempted, true)) {
      events.push_back({EventKind::kPreempted, *preempted, job});
    }
    if (!is_active(job.state) && final) {
      reach(JobStage::kEnded, EventKind::kEnded, job.end.value_or(now_), job);
    } else if (!is_active(job.state)) {
      mark_->stage = JobStage::kInterrupted;
    }
  }

  /// A record that comes after the requeue was told.
  void explain(const Job& job) {
    if (job.submit == mark_->unexplained && !is_active(job.state)) {
      mark_->unexplained.reset();
      if (job.state == State::kPreempted) {
        events.push_back({EventKind::kPreempted, job.end.value_or(now_), job});
      }
    }
  }

  void reach(JobStage stage, EventKind kind, Time at, const Job& job) {
    mark_->stage = stage;
    events.push_back({kind, at, job});
  }

  static Job before_end(Job job, State state) {
    job.state = state;
    job.end.reset();
    job.exit_code.reset();
    job.exit_signal.reset();
    return job;
  }

  std::optional<JobMark>& mark_;
  Time now_;
};

}  // namespace

bool is_requeued(const std::optional<JobMark>& mark, const slurm::WatchedJob& queued) {
  // While a job is completing, its count has already risen but its submit time has not.
  return !queued.completing && queued.restarts > 0 &&
         (!mark || queued.restarts > mark->restarts || queued.job.submit > mark->submit);
}

std::vector<Event> advance(std::optional<JobMark>& mark, const Sighting& sighting, Time now) {
  Teller teller(mark, now);
  const slurm::WatchedJob* queued = sighting.queued;
  const std::vector<Job> attempts = without_resizes(sighting.records);
  for (const Job& job : attempts) {
    if (!job.submit) {
      continue;
    }
    if (queued == nullptr) {
      teller.record(job, &job == &attempts.back());
      continue;
    }
    // The queue speaks for the present attempt, unless it is completing. A requeue within a second
    // of submission keeps the submit time.
    const bool earlier = job.submit < queued->job.submit ||
                         (job.submit == queued->job.submit && may_be_requeued(job.state) &&
                          is_requeued(mark, *queued));
    const bool hidden = queued->completing && job.submit == queued->job.submit;
    if (earlier || hidden) {
      teller.record(job, false);
    }
  }
  if (queued != nullptr && queued->job.submit) {
    teller.queued(*queued);
  }
  return std::move(teller.events);
}

}  // namespace jobfit::service
