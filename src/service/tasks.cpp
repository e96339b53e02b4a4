#include "service/tasks.h"

#include <algorithm>

#include "job/task.h"
#include "predict/explain.h"
#include "service/advise.h"
#include "service/options.h"

namespace jobfit::service {

Result<bool> counts_tasks(store::Store& store, const JobFilter& filter) {
  if (std::ranges::any_of(filter.clusters, is_engine)) {
    return true;
  }
  TRY_ASSIGN(const auto scheduled,
             store.database().integer(fmt::format(
                 "SELECT seq FROM jobs WHERE coalesce(cluster, '') NOT IN ('{}', '{}', 'local') "
                 "LIMIT 1",
                 kNextflow, kSnakemake)));
  return !scheduled;
}

Status scan_counted(store::Store& store, const JobFilter& filter,
                    const std::function<void(const JobSummary&)>& visit) {
  TRY_ASSIGN(const bool tasks_too, counts_tasks(store, filter));
  return store.scan(filter, [&](const JobSummary& job) {
    if (tasks_too || !is_engine(job.cluster)) {
      visit(job);
    }
  });
}

JobAdvice advise_by(const script::Submission& submission, std::span<const Job> runs, double risk) {
  std::vector<predict::Run> past;
  std::ranges::transform(runs, std::back_inserter(past), predict::run_of);
  predict::Neighbours neighbours;
  for (const predict::Run& run : past) {
    neighbours.finished[predict::index_of(Circle::kKind)].push_back(&run);
  }
  predict::Outlook outlook = predict::foresee(
      predict::ask_of(submission.request, Time(Seconds(kMaxSeconds)), false), neighbours, nullptr);
  predict::Outlook uncut = outlook;
  uncut.cut.reset();
  JobAdvice result;
  result.request = submission.request;
  result.risk = risk;
  result.runs_to_limit = outlook.to_limit;
  result.other_failure = outlook.other_failure;
  result.advice = predict::decide(outlook, risk, nullptr);
  result.in_place.advice = predict::decide(uncut, risk, nullptr);
  for (Plan* plan : {static_cast<Plan*>(&result), &result.in_place}) {
    round_for_asking(submission, plan->advice);
    write_options(submission, *plan);
  }
  auto said = predict::explain(submission.request, outlook, result.advice, risk);
  result.evidence = std::move(said.evidence);
  result.warnings = std::move(said.warnings);
  return result;
}

Result<JobAdvice> advise_task(store::Store& store, const Job& task, double risk) {
  constexpr size_t kKind = predict::index_of(Circle::kKind);
  std::vector<Job> runs;
  TRY(store.recent(Circle::kKind, task_keys(task)[kKind], Time(Seconds(kMaxSeconds)),
                   predict::kFinishedWindow[kKind], [&](store::StoredJob&& stored) {
                     runs.push_back(std::move(stored.job));
                     return Status();
                   }));
  return advise_by(submission_of(task), runs, risk);
}

}  // namespace jobfit::service
