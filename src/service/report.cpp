#include "service/report.h"

#include <algorithm>

#include "base/file.h"
#include "job/task.h"
#include "service/advise.h"
#include "service/tasks.h"

namespace jobfit::service {
namespace {

using insight::ResourceTally;
using predict::Target;

/// Takes every job of the kind to shrink by the same share as the latest, within what was unused.
double saving_of(const insight::Tally& tally, const JobAdvice& advice,
                 const insight::Prices& prices) {
  const auto spared = [&](const ResourceTally& resource, Target target) {
    const predict::Sizing& sizing = advice.advice.of(target);
    return sizing.recommended < sizing.requested
               ? std::min(resource.measured * (1 - sizing.recommended / sizing.requested),
                          resource.wasted)
               : 0;
  };
  const double gpus = amount(advice.request.gpus.value_or(0));
  // A smaller GPU is priced as its share of the memory of the one that was held.
  const predict::Sizing& card = advice.advice.gpu_memory;
  const double fewer =
      advice.gpu && gpus > 0
          ? 1 - amount(advice.gpu->count) / gpus *
                    std::fmin(card.recommended / card.requested * advice.gpu->slowdown, 1)
          : 0;
  return prices.cost(spared(tally.cpu, Target::kCpus), spared(tally.memory, Target::kMemory),
                     std::clamp(tally.gpu.measured * fewer, 0.0, tally.gpu.wasted));
}

std::vector<std::string> notes_for(const insight::Tally& tally, const JobAdvice& advice,
                                   const insight::Prices& prices) {
  std::vector<std::string> notes;
  const auto is_low = [](const ResourceTally& resource) {
    return resource.efficiency().value_or(1) < 0.5;
  };
  if (advice.advice.gpu_memory.request_risk > 0.1) {
    notes.emplace_back("these jobs are likely to run out of GPU memory: jobfit advise says more");
  } else if (is_low(tally.gpu) && advice.gpu_flags.empty()) {
    notes.emplace_back("the GPUs are mostly idle: ask for fewer, or feed them faster");
  }
  if (is_low(tally.cpu) && advice.request.cpus > 1 && !advice.advice.of(Target::kCpus).changes()) {
    notes.emplace_back(
        "the CPUs are mostly idle: check the program's thread setting, or try fewer");
  }
  if (advice.site && advice.site->successive_jobs > 1) {
    notes.push_back(fmt::format(
        "the work fits no time limit: save checkpoints, and run it as {} successive jobs",
        advice.site->successive_jobs));
  }
  if (advice.runs_to_limit) {
    notes.emplace_back("these jobs run until their time limit, probably by design");
  } else if (tally.failed > 1 && 5 * tally.failed >= tally.jobs) {
    notes.emplace_back("many of these jobs fail: try one small run before a large batch");
  } else if (2 * tally.cost(prices, &ResourceTally::failed) >
             tally.cost(prices, &ResourceTally::avoidable)) {
    notes.emplace_back("most of this was lost to failure: jobfit jobs --sort waste shows where");
  }
  if (notes.empty() && advice.flags.empty()) {
    notes.emplace_back(advice.advice.of(Target::kTime).method == predict::Method::kNone
                           ? "too few runs to size it by"
                           : "no smaller request is safe at this risk");
  }
  return notes;
}

}  // namespace

Result<Report> report(store::Store& store, const ReportQuery& query, const Settings& settings) {
  TRY_ASSIGN(const auto snapshot, store.snapshot());
  insight::WasteCounter counter(query.group_by, settings.timezone);
  TRY_ASSIGN(Adviser adviser, Adviser::open(store, settings, query.filter.audience));
  // Stored limits that cannot be read cost only the site's sizes. An adviser tells of a bad file.
  const auto site = adviser.site_of(current_user());
  insight::GpuSplit split(site.ok() ? *site : std::nullopt);
  TRY(scan_counted(store, query.filter, [&](const JobSummary& job) {
    counter.add(job);
    split.add(job);
  }));
  Report result{.group_by = query.group_by,
                .prices = settings.prices,
                .first_date = counter.first_date,
                .last_date = counter.last_date,
                .total = counter.total,
                .groups = counter.groups(settings.prices),
                .gpu_sizes = split.shares()};
  TRY(store.advised(query.filter, [&](store::StoredJob&& stored) {
    result.savings.add(stored.job);
    return Status();
  }));

  for (const insight::Kind& kind : counter.costliest_kinds(settings.prices, query.top)) {
    TRY_ASSIGN(const Job latest, store.job_at(kind.latest_row));
    TRY_ASSIGN(const JobAdvice advice, adviser.advise_again(latest, kind.latest_row));
    result.fixes.push_back({kind, latest.id, advice.flags,
                            saving_of(kind.tally, advice, settings.prices),
                            notes_for(kind.tally, advice, settings.prices)});
    if (is_engine(latest.cluster)) {
      result.fixes.back().notes.push_back(
          fmt::format("jobfit emit {} writes the workflow's settings", latest.cluster));
    }
  }
  return result;
}

}  // namespace jobfit::service
