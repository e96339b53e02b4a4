#pragma once

#include <span>

#include "script/submission.h"
#include "service/job_advice.h"
#include "store/store.h"

// Workflow engines' tasks among the scheduler's jobs: see job/task.h.
namespace jobfit::service {

/// A total must not have the same work twice, so tasks count only where the filter names their
/// engine, or the store has no job of a scheduler.
Result<bool> counts_tasks(store::Store& store, const JobFilter& filter);
/// Store::scan, of the jobs that count.
Status scan_counted(store::Store& store, const JobFilter& filter,
                    const std::function<void(const JobSummary&)>& visit);

/// The adviser's history rule on these runs alone, the last to end first. It knows nothing of the
/// site's limits. `in_place` is the advice without a cut of CPUs.
JobAdvice advise_by(const script::Submission& submission, std::span<const Job> runs, double risk);
/// Advice for running a task again, by the latest of its process or rule.
Result<JobAdvice> advise_task(store::Store& store, const Job& task, double risk);

}  // namespace jobfit::service
