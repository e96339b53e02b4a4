#include "cli/job_table.h"
#include "cli/shared_flags.h"
#include "service/documents.h"
#include "service/fetch.h"
#include "service/parameters.h"

namespace jobfit::cli {
namespace {

using service::Json;

/// Visits the entries in order, and returns how many there would be with no limit.
Result<int64_t> list_entries(Invocation& call, service::Api& api, const service::JobsQuery& query,
                             const std::function<void(Json&&)>& visit) {
  // The route's pages would each scan the store again.
  if (store::Store* store = api.local_store()) {
    return service::list_jobs(*store, query, [&](service::JobLine&& line) {
      visit(service::job_json(line, query.prices));
    });
  }
  std::string cursor;
  size_t left = query.limit == 0 ? SIZE_MAX : query.limit;
  while (true) {
    net::Query parameters = service::query_of(query.filter);
    service::add_overrides(call.settings, service::kPriceParameters, parameters);
    parameters.insert({{"sort", std::string(service::sort_names()[query.sort])},
                       {"fold", query.fold_arrays ? "true" : "false"},
                       {"limit", std::to_string(std::min<size_t>(left, service::kLargestPage))}});
    // Older servers know no order.
    if (query.ascending) {
      parameters.emplace("order", "asc");
    }
    if (!cursor.empty()) {
      parameters.emplace("cursor", cursor);
    }
    TRY_ASSIGN(Json page, service::fetch(api, "/api/v1/jobs", std::move(parameters)));
    left -= std::min(left, page["jobs"].size());
    for (Json& entry : page["jobs"]) {
      visit(std::move(entry));
    }
    cursor = service::text_at(page, "next_cursor");
    if (cursor.empty() || left == 0) {
      return service::count_at(page, "total");
    }
  }
}

Status run_jobs(Invocation& call) {
  const bool for_programs = call.json() || call.csv();
  service::JobsQuery query{.fold_arrays = !call.arguments.has("no-fold"),
                           .prices = call.settings.prices};
  TRY_ASSIGN(query.filter, read_filter(call));
  TRY_ASSIGN(query.limit, call.arguments.count("limit", for_programs ? 0 : 50));
  TRY_ASSIGN(query.sort, call.arguments.choice("sort", service::sort_names()));
  TRY_ASSIGN(const size_t order, call.arguments.choice("order", service::kOrderNames));
  query.ascending = order == 1;
  TRY_ASSIGN(service::Api api, call.history());
  Console& console = call.console;
  if (for_programs) {
    using Form = service::JobsDocument::Form;
    service::JobsDocument document(call.json() ? Form::kJson : Form::kCsv);
    // Held back until there is an answer, so that a refusal prints no half of a document.
    std::string head = document.head();
    TRY_ASSIGN(const int64_t total, list_entries(call, api, query, [&](Json&& entry) {
                 console.print(std::exchange(head, "") + document.line(std::move(entry)));
               }));
    console.print(head + document.tail(total));
    return {};
  }
  Json lines = Json::array();
  TRY_ASSIGN(const int64_t total, list_entries(call, api, query, [&](Json&& entry) {
               lines.push_back(std::move(entry));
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
              {"sort", "KEY",
               "submit (default), waste, elapsed, cpus, memory, gpus, cpu_efficiency, "
               "mem_efficiency, gpu_efficiency, name, user, account or state"},
              {"order", "desc|asc", "The largest or latest first (default), or last"},
              {"limit", "N", "How many to show; 0 is all (default 50 in a table)"},
              {"no-fold", "", "Give each array element its own line"},
              kCsvFlag} +
          filter_flags() + price_flags(),
      .examples = "  jobfit jobs --user alice --since 7d\n  jobfit jobs --state OOM,TIMEOUT --csv",
      .run = run_jobs};
}

}  // namespace jobfit::cli
