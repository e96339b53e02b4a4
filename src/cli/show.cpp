#include <algorithm>
#include <set>
#include "base/text.h"
#include "cli/findings_text.h"
#include "cli/html.h"
#include "cli/job_table.h"
#include "cli/job_text.h"
#include "cli/phases_text.h"
#include "cli/profile_text.h"
#include "cli/shared_flags.h"
#include "cli/timeline.h"
#include "job/pod_facts.h"
#include "service/documents.h"
#include "service/fetch.h"
#include "service/findings.h"
#include "service/parameters.h"
#include "service/profiles.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::member;
using service::text_at;

/// What there is of one job beside its record: the API's documents.
struct Details {
  Json series;
  Json findings;
  Json phases;
  /// Null if there are none.
  Json profiles;

  [[nodiscard]] std::vector<insight::Finding> found() const {
    std::vector<insight::Finding> all;
    std::ranges::transform(member(findings, "findings"), std::back_inserter(all),
                           service::finding_in);
    return all;
  }
};

Result<Details> fetch_details(const Invocation& call, service::Api& api, const Job& job) {
  const net::Query place = service::place_of(job);
  net::Query drawn = place;
  if (call.arguments.has("html")) {
    drawn.emplace("points", "1000");
  }
  net::Query priced = place;
  service::add_overrides(call.settings, service::kPriceParameters, priced);
  service::add_overrides(call.settings, "risk", priced);
  Details details;
  TRY_ASSIGN(details.series, service::fetch(api, service::job_path(job.id, "series"), drawn));
  TRY_ASSIGN(details.findings, service::fetch(api, service::job_path(job.id, "findings"), priced));
  TRY_ASSIGN(details.phases, service::fetch(api, service::job_path(job.id, "phases"), place));
  TRY_ASSIGN(const std::string profiles,
             service::fetch_profiles(api, job.id, place, details.found()));
  details.profiles = profiles.empty() ? Json() : Json::parse(profiles);
  return details;
}

bool all_share(const Json& entries, const char* key) {
  return std::all_of(entries.begin(), entries.end(), [&](const Json& entry) {
    return text_at(entry, key) == text_at(entries.back(), key);
  });
}

/// The attempts of a job that was requeued, or the containers of a pod.
bool is_one_job(const Json& entries) {
  return all_share(entries, text_at(entries.back(), "scheduler") == kKubernetes ? "account" : "id");
}

/// The last entry. Of a pod, it is the last container that failed and was not started again, if
/// any.
Result<Json> entry_to_show(service::Api& api, const Json& entries) {
  const Job last = service::job_in(entries.back());
  std::set<std::string> containers;
  for (auto entry = entries.rbegin(); is_pod(last.request) && entry != entries.rend(); ++entry) {
    const Job job = service::job_in(*entry);
    const PodName name = pod_name_in(job.id);
    if (name.pod != pod_name_in(last.id).pod || !containers.emplace(name.container).second ||
        !is_failure(job.state)) {
      continue;
    }
    if (entry == entries.rbegin()) {
      break;
    }
    // Only the last entry of an answer has its command and its message.
    TRY_ASSIGN(const Json own, service::fetch_job(api, job.id, service::place_of(job)));
    return member(own, "jobs").back();
  }
  return entries.back();
}

Status write_job_page(const Invocation& call, service::Api& api, const Json& document) {
  const Json& entries = member(document, "jobs");
  Json documents = {{"jobs", document}};
  if (all_share(entries, "id")) {
    const Job job = service::job_in(entries.back());
    TRY_ASSIGN(const Details details, fetch_details(call, api, job));
    std::vector<Profile> profiles;
    for (const Json& entry : member(details.profiles, "profiles")) {
      if (is_detailed(entry)) {
        TRY_ASSIGN(profiles.emplace_back(),
                   fetch_profile(api, job.id, service::place_of(job), entry));
      }
    }
    documents.update({{"series", details.series},
                      {"findings", details.findings},
                      {"phases", details.phases},
                      {"profiles", details.profiles},
                      {"flames", flames_of(details.profiles, profiles)}});
  }
  std::string_view id = call.arguments.operands.front();
  id.remove_suffix(id.ends_with("_*") ? 2 : 0);
  return write_html(call.arguments, "job", "Job " + clean_text(id), std::move(documents));
}

Status print_entries(const Invocation& call, service::Api& api, Json entries) {
  if (call.json() && is_one_job(entries)) {
    TRY_ASSIGN(const Details details, fetch_details(call, api, service::job_in(entries.back())));
    entries.back().update({{"series", details.series},
                           {"findings", member(details.findings, "findings")},
                           {"profile", details.profiles},
                           {"phases", member(details.phases, "phases")},
                           {"pipes", member(details.phases, "pipes")}});
  }
  using Form = service::JobsDocument::Form;
  service::JobsDocument printed(call.json() ? Form::kJson : Form::kCsv);
  call.console.print(printed.head());
  for (Json& entry : entries) {
    call.console.print(printed.line(std::move(entry)));
  }
  call.console.print(printed.tail(std::ssize(entries)));
  return {};
}

Status print_script(const Invocation& call, const Json& entry) {
  const std::string script = text_at(entry, "script");
  if (script.empty()) {
    return fail(
        "the store has no script of job {}: jobfit sync reads them where the site keeps them, "
        "which jobfit doctor checks",
        quote(call.arguments.operands.front()));
  }
  call.console.print_file(script);
  return {};
}

Status print_text(const Invocation& call, service::Api& api, const Json& entries,
                  const Json& shown) {
  const Timezone& zone = call.settings.timezone;
  const Style& style = call.console.style();
  std::vector<std::string> parts = {entries.size() > 1 ? job_table(entries, zone, style) : ""};
  if (is_one_job(entries)) {
    TRY_ASSIGN(const Details details, fetch_details(call, api, service::job_in(shown)));
    parts.insert(
        parts.end(),
        {job_text(shown, zone, style), timeline_text(service::compact(details.series), style),
         phases_text(details.phases, style), findings_text(details.found(), zone, style),
         profiles_text(service::compact(details.profiles), 1, style)});
  }
  std::erase(parts, "");
  call.console.print(join(parts, "\n"));
  return {};
}

Status run_show(Invocation& call) {
  TRY(check_html_alone(call));
  net::Query query = service::query_of({.clusters = call.arguments.list("cluster")});
  service::add_overrides(call.settings, service::kPriceParameters, query);
  TRY_ASSIGN(service::Api api, call.history());
  TRY_ASSIGN(const Json document, service::fetch_job(api, call.arguments.operands.front(), query));
  if (call.arguments.has("html")) {
    return write_job_page(call, api, document);
  }
  const Json& entries = member(document, "jobs");
  const bool wants_script = call.arguments.has("script");
  if (call.json() || (call.csv() && !wants_script)) {
    return print_entries(call, api, entries);
  }
  TRY_ASSIGN(const Json shown, entry_to_show(api, entries));
  return wants_script ? print_script(call, shown) : print_text(call, api, entries, shown);
}

}  // namespace

Command show_command() {
  return {
      .name = "show",
      .summary = "Show one job: what it was given, what it used, and what to change",
      .operands = Command::Operands::kOne,
      .operand_name = "JOB",
      .flags =
          std::vector<Flag>{kClusterFlag,
                            {"script", "", "Print its script, without what looked like secrets"},
                            kTimezoneFlag,
                            kCsvFlag,
                            kHtmlFlag} +
          price_flags(),
      .examples = "  jobfit show 4182\n  jobfit show 4190_7 --json\n  jobfit show ml/train-x7k2p",
      .run = run_show};
}

}  // namespace jobfit::cli
