#include "service/backtest.h"

#include <algorithm>

#include "formats/csv.h"
#include "job/task.h"
#include "service/tasks.h"

namespace jobfit::service {
namespace {

using predict::Target;

std::string whole_text(double value) {
  return predict::known(value) ? fmt::format("{:.0f}", value) : "";
}
std::string chance(double value) {
  return predict::known(value) ? fmt::format("{:.6f}", value) : "";
}

std::string advice_row(const predict::Run& run, const predict::Outlook& outlook,
                       const predict::Advice& advice) {
  const predict::Sizing& memory = advice.of(Target::kMemory);
  const predict::Sizing& time = advice.of(Target::kTime);
  const auto grant = [](const predict::Sizing& sizing) {
    return sizing.changes() ? whole_text(sizing.recommended) : "";
  };
  return fmt::format("{},{},{},{},{},{},{}\n", formats::csv_text(run.id), grant(memory),
                     grant(time), whole_text(memory.typical), whole_text(time.typical),
                     chance(outlook.oom), chance(outlook.timeout));
}

}  // namespace

Result<Backtest> backtest(store::Store& store, const JobFilter& filter, double risk,
                          const std::function<Status(std::string_view)>& write_advice,
                          const Progress& progress) {
  Backtest result{.risk = risk};
  std::vector<predict::Run> runs;
  TRY_ASSIGN(const bool tasks_too, counts_tasks(store, filter));
  TRY(store.read(filter, [&](store::StoredJob&& stored) {
    if (!tasks_too && is_engine(stored.job.cluster)) {
      return Status();
    }
    if (auto run = predict::dated_run_of(stored.job)) {
      runs.push_back(*std::move(run));
    } else {
      ++result.undated_jobs;
    }
    return Status();
  }));
  if (runs.empty() && result.undated_jobs > 0) {
    return fail("a replay needs each job's Submit and End, and none has both. To get them:\n  {}",
                formats::sacct_command());
  }
  if (runs.empty()) {
    return fail("there are no jobs to replay: name a history file, or run jobfit import first");
  }
  std::ranges::stable_sort(runs, {}, [](const predict::Run& run) { return run.ask.at; });
  std::string text = "id,mem_bytes,time_s,mem_p50_bytes,time_p50_s,oom_risk,timeout_risk\n";
  const auto visit = [&](const predict::Run& run, const predict::Outlook& outlook,
                         const predict::Advice& advice) {
    const int64_t done = &run - runs.data() + 1;
    text += write_advice ? advice_row(run, outlook, advice) : "";
    if (done % 1024 != 0 && done != std::ssize(runs)) {
      return Status();
    }
    progress(amount(done) / amount(std::ssize(runs)));
    return write_advice ? write_advice(std::exchange(text, {})) : Status();
  };
  TRY_ASSIGN(result.replay, predict::replay(runs, risk, visit));
  return result;
}

}  // namespace jobfit::service
