#include "service/report.h"

#include "service/advise.h"

namespace jobfit::service {
namespace {

std::vector<std::string> notes_for(const insight::Tally& tally, const JobAdvice& advice) {
  std::vector<std::string> notes;
  const auto is_low = [](const insight::ResourceTally& resource) {
    return resource.efficiency().value_or(1) < 0.5;
  };
  if (is_low(tally.gpu)) {
    notes.emplace_back("the GPUs are mostly idle: ask for fewer, or feed them faster");
  }
  if (is_low(tally.cpu) && advice.request.cpus > 1 &&
      !advice.advice.of(predict::Target::kCpus).changes()) {
    notes.emplace_back(
        "the CPUs are mostly idle: check the program's thread setting, or try fewer");
  }
  if (advice.runs_to_limit) {
    notes.emplace_back("these jobs run until their time limit, probably by design");
  } else if (5 * tally.failed >= tally.jobs) {
    notes.emplace_back("many of these jobs fail: try one small run before a large batch");
  }
  if (notes.empty() && advice.sbatch_flags().empty()) {
    notes.emplace_back(advice.advice.of(predict::Target::kTime).method == predict::Method::kNone
                           ? "too few runs to size it by"
                           : "no smaller request is safe at this risk");
  }
  return notes;
}

}  // namespace

Result<Report> report(store::Store& store, const ReportQuery& query, const Settings& settings) {
  TRY_ASSIGN(const auto snapshot, store.snapshot());
  insight::WasteCounter counter(query.group_by, settings.timezone);
  TRY(store.scan(query.filter, [&](const JobSummary& job) { counter.add(job); }));
  Report result{.group_by = query.group_by,
                .prices = settings.prices,
                .first_date = counter.first_date,
                .last_date = counter.last_date,
                .total = counter.total,
                .groups = counter.groups(settings.prices)};
  TRY_ASSIGN(Adviser adviser, Adviser::open(store, settings.risk));
  for (const insight::Kind& kind : counter.costliest_kinds(settings.prices, query.top)) {
    TRY_ASSIGN(const Job latest, store.job_at(kind.latest_row));
    TRY_ASSIGN(const JobAdvice advice, adviser.advise_again(latest));
    result.fixes.push_back({kind, latest.id, advice.sbatch_flags(), notes_for(kind.tally, advice)});
  }
  return result;
}

}  // namespace jobfit::service
