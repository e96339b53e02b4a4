#include "cli/job_table.h"
#include "cli/shared_flags.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

Status run(Invocation& call) {
  const bool for_programs = call.json() || call.csv();
  service::JobsQuery query{.fold_arrays = !call.arguments.has("no-fold"),
                           .prices = call.settings.prices};
  TRY_ASSIGN(query.filter, read_filter(call));
  TRY_ASSIGN(query.limit, call.arguments.count("limit", for_programs ? 0 : 50));
  TRY_ASSIGN(const size_t order,
             call.arguments.choice("sort", std::array<std::string_view, 2>{"submit", "waste"}));
  query.by_waste = order == 1;
  TRY_ASSIGN(store::Store store, call.open_history());
  Console& console = call.console;
  if (for_programs) {
    using Form = service::JobsDocument::Form;
    service::JobsDocument document(call.json() ? Form::kJson : Form::kCsv, query.prices);
    console.print(document.head());
    TRY_ASSIGN(const int64_t total, service::list_jobs(store, query, [&](service::JobLine&& line) {
                 console.print(document.line(line));
               }));
    console.print(document.tail(total));
    return {};
  }
  std::vector<service::JobLine> lines;
  TRY_ASSIGN(const int64_t total, service::list_jobs(store, query, [&](service::JobLine&& line) {
               lines.push_back(std::move(line));
             }));
  console.print(lines.empty() ? "No jobs match.\n"
                              : job_table(lines, call.settings.timezone, console.style()));
  if (total > std::ssize(lines)) {
    console.note(fmt::format("... and {} more; --limit 0 shows all",
                             format_number(amount(total - std::ssize(lines)))));
  }
  return {};
}

}  // namespace

Command jobs_command() {
  return {
      .name = "jobs",
      .summary = "List jobs with their efficiencies, an array on one line",
      .flags =
          std::vector<Flag>{
              {"sort", "submit|waste", "The latest first (default), or the most wasteful"},
              {"limit", "N", "How many to show; 0 is all (default 50 in a table)"},
              {"no-fold", "", "Give each array element its own line"},
              kCsvFlag} +
          filter_flags() + price_flags(),
      .examples = "  jobfit jobs --user alice --since 7d\n  jobfit jobs --state OOM,TIMEOUT --csv",
      .run = run};
}

}  // namespace jobfit::cli
