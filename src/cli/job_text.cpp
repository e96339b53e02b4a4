#include "cli/job_text.h"

#include "base/text.h"
#include "cli/job_table.h"
#include "cli/table.h"
#include "insight/failure_cause.h"
#include "job/gpu_types.h"
#include "job/pod_facts.h"
#include "kube/quantity.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::number_at;
using service::text_at;

std::string advice_fact(const Advised& advised) {
  if (!advised.applied) {
    return "";
  }
  std::vector<std::string> parts;
  if (advised.memory) {
    parts.push_back(
        fmt::format("memory {} (asked for {})", size_cell(amount(advised.memory)),
                    advised.original_memory ? size_cell(amount(advised.original_memory)) : "none"));
  }
  if (advised.time_limit) {
    parts.push_back(fmt::format(
        "time {} (asked for {})", duration_cell(amount(advised.time_limit)),
        advised.original_time_limit ? duration_cell(amount(advised.original_time_limit)) : "none"));
  }
  parts.emplace_back(advised.applied == 1 ? "applied" : "not applied");
  return join(parts, ", ");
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
  Rows rows = {{"Job", printable(job.id)}};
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
  Rows rows = {{"", is_pod(job.request) ? "REQUESTED>" : "ALLOCATED>", "USED>", "EFFICIENCY>", ""},
               row("Memory (peak)", size_cell(amount(job.request.memory)),
                   size_cell(amount(job.usage.peak_memory)), number_at(entry, "mem_efficiency")),
               row("CPUs (mean)", number_cell(cpus_held(job.request)), mean_of(job.usage.cpu_time),
                   number_at(entry, "cpu_efficiency")),
               row("Time", duration_cell(amount(job.request.time_limit)),
                   duration_cell(amount(job.elapsed)), limit_share(job))};
  if (job.request.gpus > 0) {
    rows.push_back(row("GPUs (mean)", number_cell(amount(job.request.gpus)),
                       mean_of(job.usage.gpu_time), number_at(entry, "gpu_efficiency")));
    const auto size = card_size(job);
    const auto peak = peak_on_one_gpu(job);
    rows.push_back(row("GPU memory (peak)", size_cell(amount(size)), size_cell(amount(peak)),
                       size && peak ? std::optional(amount(*peak) / amount(*size)) : std::nullopt));
  }
  std::string text = render_table(std::move(rows), style);
  for (const std::string& note : service::texts_at(entry, "notes")) {
    text += fmt::format("Note: {}\n", printable(note));
  }
  return text;
}

}  // namespace

std::string job_text(const Json& entry, const Timezone& zone, const Style& style) {
  return facts_text(entry, zone, style) + '\n' + usage_text(entry, style);
}

}  // namespace jobfit::cli
