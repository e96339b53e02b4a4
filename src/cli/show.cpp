#include "base/text.h"
#include "cli/findings_text.h"
#include "cli/html.h"
#include "cli/job_table.h"
#include "cli/phases_text.h"
#include "cli/profile_text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "cli/timeline.h"
#include "insight/failure_cause.h"
#include "job/gpu_types.h"
#include "job/pod_facts.h"
#include "kube/quantity.h"
#include "service/documents.h"
#include "service/findings.h"
#include "service/parameters.h"
#include "service/profiles.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::number_at;
using service::text_at;

std::string advice_fact(const Advised& advised) {
  if (!advised.applied) {
    return "";
  }
  return fmt::format("{} and {} for a request of {} and {}, {}", size_cell(advised.memory),
                     duration_cell(advised.time_limit), size_cell(advised.original_memory),
                     duration_cell(advised.original_time_limit),
                     advised.applied == 1 ? "applied" : "not applied");
}

std::string cause_fact(const std::string& name) {
  const auto cause = insight::parse_cause(name);
  return cause ? fmt::format("{} [{}]", insight::words_of(*cause).summary, name) : name;
}

std::string limits_fact(const Container& container) {
  std::vector<std::string> limits;
  if (container.memory_limit) {
    limits.push_back("memory " + kube::format_bytes(*container.memory_limit));
  }
  if (container.cpu_limit) {
    limits.push_back("cpu " + kube::format_millis(*container.cpu_limit));
  }
  return join(limits, ", ");
}

std::string facts_text(const Json& entry, const Timezone& zone, const Style& style) {
  const Job job = service::job_in(entry);
  const Request& request = job.request;
  const bool pod = is_pod(request);
  const auto time = [&](std::optional<Time> when) { return when ? zone.format(*when) : ""; };
  const std::string exit =
      job.exit_code && !is_active(job.state)
          ? fmt::format(" (exit {}:{})", *job.exit_code, job.exit_signal.value_or(0))
          : "";
  std::vector<std::vector<std::string>> rows = {{"Job", printable(job.id)}};
  const std::pair<std::string_view, std::string> facts[] = {
      {"Name", request.name},
      {"State", std::string(name_of(job.state)) + exit},
      {"Reason", job.reason},
      {"Cause", cause_fact(job.failure_cause)},
      {"User", request.user},
      {pod ? "Namespace" : "Account", request.account},
      {"Owner", request.container.owner},
      {"Image", request.container.image},
      {"Limits", limits_fact(request.container)},
      {"Cluster", job.cluster},
      {"Partition", request.partition},
      {pod ? "Priority" : "QoS", request.qos},
      {"Nodes", job.node_list},
      {"GPU model", request.gpu_model},
      {"Submitted", time(job.submit)},
      {"Started", time(job.start)},
      {"Ended", time(job.end)},
      {"Command", text_at(entry, "submit_line")},
      {"Folder", text_at(entry, "work_dir")},
      {"Advice", advice_fact(job.advised)}};
  for (const auto& [label, value] : facts) {
    if (!value.empty()) {
      rows.push_back({std::string(label), shorten(value, 200)});
    }
  }
  return render_table(std::move(rows), style);
}

std::string usage_text(const Json& entry, const Style& style) {
  const Job job = service::job_in(entry);
  const auto mean_of = [&](std::optional<Millis> busy) {
    return number_cell(busy && job.elapsed > Seconds(0)
                           ? std::optional(amount(*busy) / amount(*job.elapsed))
                           : std::nullopt);
  };
  const auto row = [&](std::string name, std::string held, std::string used,
                       std::optional<double> share) {
    return std::vector<std::string>{std::move(name), std::move(held), std::move(used),
                                    share_cell(share), style.bar(share, 20)};
  };
  std::vector<std::vector<std::string>> rows = {
      {"", is_pod(job.request) ? "REQUESTED>" : "ALLOCATED>", "USED>", "EFFICIENCY>", ""},
      row("Memory (peak)", size_cell(job.request.memory), size_cell(job.usage.peak_memory),
          number_at(entry, "mem_efficiency")),
      row("CPUs (mean)", number_cell(cpus_held(job.request)), mean_of(job.usage.cpu_time),
          number_at(entry, "cpu_efficiency")),
      row("Time", duration_cell(job.request.time_limit), duration_cell(job.elapsed),
          limit_share(job))};
  if (job.request.gpus > 0) {
    rows.push_back(row("GPUs (mean)", number_cell(amount(job.request.gpus)),
                       mean_of(job.usage.gpu_time), number_at(entry, "gpu_efficiency")));
    const auto size = card_size(job);
    const auto peak = peak_on_one_gpu(job);
    rows.push_back(row("GPU memory (peak)", size_cell(size), size_cell(peak),
                       size && peak ? std::optional(amount(*peak) / amount(*size)) : std::nullopt));
  }
  std::string text = render_table(std::move(rows), style);
  for (const std::string& note : service::texts_at(entry, "notes")) {
    text += fmt::format("Note: {}\n", printable(note));
  }
  return text;
}

Result<Json> fetch(service::Api& api, const std::string& path, const net::Query& query) {
  TRY_ASSIGN(const std::string document, api.get(path, query));
  return service::parse_document(document);
}

/// What a page has beside `jobs`, if that is of one job.
Status add_details(service::Api& api, const std::string& id, const net::Query& place,
                   const net::Query& priced, Json& documents) {
  const std::string path = "/api/v1/jobs/" + id;
  net::Query fine = place;
  fine.emplace("points", "1000");
  TRY_ASSIGN(documents["series"], fetch(api, path + "/series", fine));
  TRY_ASSIGN(documents["findings"], fetch(api, path + "/findings", priced));
  TRY_ASSIGN(documents["phases"], fetch(api, path + "/phases", place));
  std::vector<insight::Finding> findings;
  std::ranges::transform(service::member(documents["findings"], "findings"),
                         std::back_inserter(findings), service::finding_in);
  TRY_ASSIGN(const std::string text, service::fetch_profiles(api, id, place, findings));
  const Json listed = text.empty() ? Json() : Json::parse(text);
  std::vector<Profile> profiles;
  for (const Json& entry : service::member(listed, "profiles")) {
    if (is_detailed(entry)) {
      TRY_ASSIGN(profiles.emplace_back(), fetch_profile(api, id, place, entry));
    }
  }
  documents["profiles"] = listed;
  documents["flames"] = flames_of(listed, profiles);
  return {};
}

Status run(Invocation& call) {
  TRY(check_html_alone(call));
  std::string_view id = call.arguments.operands.front();
  id.remove_suffix(id.ends_with("_*") ? 2 : 0);  // An array, as `jobs` lists it.
  const std::string path = fmt::format("/api/v1/jobs/{}", id);
  const net::Query place = service::query_of({.clusters = call.arguments.list("cluster")});
  net::Query query = place;
  service::add_overrides(call.settings, service::kPriceParameters, query);
  TRY_ASSIGN(service::Api api, call.history());
  TRY_ASSIGN(Json document, fetch(api, path, query));
  Json& entries = document["jobs"];
  if (!entries.is_array() || entries.empty()) {
    return fail("the answer has no job {}", quote(id));
  }
  Json& last = entries.back();
  Console& console = call.console;
  if (call.arguments.has("script") && !call.json()) {
    if (text_at(last, "script").empty()) {
      return fail(
          "the store has no script of job {}: jobfit sync reads them where the site "
          "keeps them, which jobfit doctor checks",
          quote(id));
    }
    console.print_file(text_at(last, "script"));
    return {};
  }
  // Of a job that was requeued, or a pod with several containers, the last is shown in full.
  const bool is_one_job = std::ranges::all_of(entries, [&](const Json& entry) {
    const char* key = text_at(entry, "scheduler") == kKubernetes && !call.arguments.has("html")
                          ? "account"
                          : "id";
    return text_at(entry, key) == text_at(last, key);
  });
  if (call.arguments.has("html")) {
    Json documents = {{"jobs", document}};
    TRY(is_one_job ? add_details(api, text_at(last, "id"), place, query, documents) : Status());
    return write_html(call.arguments, "job", "Job " + clean_text(id), std::move(documents));
  }
  std::string series;
  std::string profiles;
  std::vector<insight::Finding> findings;
  if (is_one_job && !call.csv()) {
    TRY_ASSIGN(series, api.get(fmt::format("/api/v1/jobs/{}/series", text_at(last, "id")), place));
    TRY_ASSIGN(last["series"], service::parse_document(series));
    TRY_ASSIGN(const Json found,
               fetch(api, fmt::format("/api/v1/jobs/{}/findings", text_at(last, "id")), query));
    last["findings"] = service::member(found, "findings");
    std::ranges::transform(last["findings"], std::back_inserter(findings), service::finding_in);
    TRY_ASSIGN(profiles, service::fetch_profiles(api, text_at(last, "id"), place, findings));
    last["profile"] = profiles.empty() ? Json() : Json::parse(profiles);
    TRY_ASSIGN(const Json phases,
               fetch(api, fmt::format("/api/v1/jobs/{}/phases", text_at(last, "id")), place));
    last["phases"] = service::member(phases, "phases");
    last["pipes"] = service::member(phases, "pipes");
  }
  if (call.json() || call.csv()) {
    using Form = service::JobsDocument::Form;
    service::JobsDocument printed(call.json() ? Form::kJson : Form::kCsv);
    console.print(printed.head());
    for (Json& entry : entries) {
      console.print(printed.line(std::move(entry)));
    }
    console.print(printed.tail(std::ssize(entries)));
    return {};
  }
  const Timezone& zone = call.settings.timezone;
  if (entries.size() > 1) {
    console.print(job_table(entries, zone, console.style()));
  }
  if (is_one_job) {
    console.print(fmt::format("{}{}\n{}", entries.size() > 1 ? "\n" : "",
                              facts_text(last, zone, console.style()),
                              usage_text(last, console.style())));
    for (const std::string& part :
         {timeline_text(series, console.style()), phases_text(last, console.style()),
          findings_text(findings, zone, console.style()),
          profiles_text(profiles, 1, console.style())}) {
      console.print(part.empty() ? "" : '\n' + part);
    }
  }
  return {};
}

}  // namespace

Command show_command() {
  return {
      .name = "show",
      .summary = "Show one job: what it was given, what it used, and what to change",
      .operands = Command::Operands::kOne,
      .operand_name = "JOB",
      .flags =
          std::vector<Flag>{{"cluster", "NAME", "The job's cluster, if several have its id"},
                            {"script", "", "Print its script, without what looked like secrets"},
                            kTimezoneFlag,
                            kCsvFlag,
                            kHtmlFlag} +
          price_flags(),
      .examples = "  jobfit show 4182\n  jobfit show 4190_7 --json\n  jobfit show ml/train-x7k2p",
      .run = run};
}

}  // namespace jobfit::cli
