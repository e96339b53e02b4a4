
#include "base/text.h"
#include "cli/html.h"
#include "cli/report_text.h"
#include "cli/shared_flags.h"
#include "script/names.h"
#include "service/documents.h"
#include "service/fetch.h"
#include "service/parameters.h"

namespace jobfit::cli {
namespace {

using service::Json;

constexpr size_t kTopOfPage = 10;

Result<net::Query> read_query(const Invocation& call) {
  TRY_ASSIGN(const JobFilter filter, read_filter(call));
  TRY_ASSIGN(const size_t place, call.arguments.choice("by", insight::kGroupNames));
  const std::string by(insight::kGroupNames[place]);
  TRY_ASSIGN(const size_t top,
             call.arguments.count(
                 "top", call.arguments.has("html") ? kTopOfPage : service::ReportQuery().top));
  const bool shows_all = call.json() || call.csv() || by == "week";
  TRY_ASSIGN(const size_t limit, call.arguments.count("limit", shows_all ? 0 : 20));
  net::Query query = service::query_of(filter);
  query.insert({{"by", by}, {"top", std::to_string(top)}, {"limit", std::to_string(limit)}});
  service::add_overrides(call.settings, service::kPriceParameters, query);
  service::add_overrides(call.settings, "risk timezone", query);
  return query;
}

std::string page_title(const Arguments& arguments) {
  std::vector<std::string> parts;
  for (const Flag& flag : filter_flags()) {
    if (flag.name != kTimezoneFlag.name && arguments.has(flag.name)) {
      parts.push_back(fmt::format("{} {}", flag.name, join(arguments.list(flag.name), ",")));
    }
  }
  return parts.empty() ? "All jobs" : "Jobs: " + join(parts, "; ");
}

Status write_report_page(const Invocation& call, service::Api& api, net::Query query,
                         const Json& report) {
  std::erase_if(query, [](const auto& parameter) {
    return !script::listed(service::kFilterParameters, parameter.first) &&
           parameter.first != "timezone";
  });
  const auto usage = service::fetch(api, "/api/v1/usage", std::move(query));
  // An older server has no such route.
  if (!usage.ok() && usage.error().cause != Cause::kNotFound) {
    return usage.error();
  }
  return write_html(call.arguments, "report", page_title(call.arguments),
                    {{"report", report}, {"usage", usage.ok() ? *usage : Json()}});
}

Status run_report(Invocation& call) {
  TRY(check_html_alone(call));
  TRY_ASSIGN(net::Query query, read_query(call));
  TRY_ASSIGN(service::Api api, call.history());
  TRY_ASSIGN(const std::string document, api.get("/api/v1/report", query));
  if (call.json()) {
    call.console.print(document);
    return {};
  }
  TRY_ASSIGN(const Json report, service::parse_document(document));
  if (call.arguments.has("html")) {
    return write_report_page(call, api, std::move(query), report);
  }
  call.console.print(call.csv()
                         ? service::report_csv(report)
                         : report_text(report, call.settings.timezone, call.console.style()));
  return {};
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Show where allocations go to waste, and the flags that fix it",
          .flags =
              std::vector<Flag>{
                  {"by", "KEY", "Group by user (default), account, partition, name or week",
                   "--group-by"},
                  {"top", "N", "How many kinds of job to lead with (default 5; in a page, 10)"},
                  {"limit", "N", "How many groups to show; 0 is all (default 20 in a table)"},
                  kCsvFlag,
                  kHtmlFlag,
                  kRiskFlag,
                  kSiteFlag} +
              filter_flags() + price_flags(),
          .examples = "  jobfit report\n  jobfit report --account physics --since 30d --by name",
          .run = run_report};
}

}  // namespace jobfit::cli
