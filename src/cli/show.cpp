#include "base/text.h"
#include "cli/job_table.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "insight/notes.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

std::string advice_fact(const Advised& advised) {
  if (!advised.applied) {
    return "";
  }
  return fmt::format("{} and {} for a request of {} and {}, {}", size_cell(advised.memory),
                     duration_cell(advised.time_limit), size_cell(advised.original_memory),
                     duration_cell(advised.original_time_limit),
                     advised.applied == 1 ? "applied" : "not applied");
}

std::string facts_text(const service::JobLine& line, const Timezone& zone, const Style& style) {
  const Job& job = line.job;
  const Request& request = job.request;
  const auto time = [&](std::optional<Time> when) { return when ? zone.format(*when) : ""; };
  const std::string exit =
      job.exit_code && !is_active(job.state)
          ? fmt::format(" (exit {}:{})", *job.exit_code, job.exit_signal.value_or(0))
          : "";
  std::vector<std::vector<std::string>> rows = {{"Job", printable(job.id)}};
  const std::pair<std::string_view, std::string> facts[] = {
      {"Name", request.name},
      {"State", std::string(name_of(job.state)) + exit},
      {"User", request.user},
      {"Account", request.account},
      {"Cluster", job.cluster},
      {"Partition", request.partition},
      {"QoS", request.qos},
      {"Nodes", job.node_list},
      {"GPU model", request.gpu_model},
      {"Submitted", time(job.submit)},
      {"Started", time(job.start)},
      {"Ended", time(job.end)},
      {"Command", line.texts ? line.texts->submit_line : ""},
      {"Folder", line.texts ? line.texts->work_dir : ""},
      {"Advice", advice_fact(job.advised)}};
  for (const auto& [label, value] : facts) {
    if (!value.empty()) {
      rows.push_back({std::string(label), shorten(value, 200)});
    }
  }
  return render_table(std::move(rows), style);
}

std::string usage_text(const service::JobLine& line, const Style& style) {
  const Job& job = line.job;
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
      {"", "ALLOCATED>", "USED>", "EFFICIENCY>", ""},
      row("Memory (peak)", size_cell(job.request.memory), size_cell(job.usage.peak_memory),
          line.tally.memory.efficiency()),
      row("CPUs (mean)", number_cell(amount(job.request.cpus)), mean_of(job.usage.cpu_time),
          line.tally.cpu.efficiency()),
      row("Time", duration_cell(job.request.time_limit), duration_cell(job.elapsed),
          limit_share(job))};
  if (job.request.gpus > 0) {
    rows.push_back(row("GPUs (mean)", number_cell(amount(job.request.gpus)),
                       mean_of(job.usage.gpu_time), line.tally.gpu.efficiency()));
  }
  std::string text = render_table(std::move(rows), style);
  for (const std::string& note : insight::notes_on(job)) {
    text += fmt::format("Note: {}\n", note);
  }
  return text;
}

Status run(Invocation& call) {
  std::string_view id = call.arguments.operands.front();
  id.remove_suffix(id.ends_with("_*") ? 2 : 0);  // An array, as `jobs` lists it.
  TRY_ASSIGN(store::Store store, call.open_history());
  TRY_ASSIGN(const auto lines,
             service::show_job(store, id, {.clusters = call.arguments.list("cluster")}));
  Console& console = call.console;
  const Timezone& zone = call.settings.timezone;
  if (call.arguments.has("script") && !call.json()) {
    const auto& texts = lines.back().texts;
    if (!texts || !texts->script) {
      return fail(
          "the store has no script of job {}: jobfit sync reads them where the site "
          "keeps them, which jobfit doctor checks",
          quote(id));
    }
    console.print_file(*texts->script);
    return {};
  }
  if (call.json() || call.csv()) {
    using Form = service::JobsDocument::Form;
    service::JobsDocument document(call.json() ? Form::kJson : Form::kCsv, call.settings.prices);
    console.print(document.head());
    for (const service::JobLine& line : lines) {
      console.print(document.line(line));
    }
    console.print(document.tail(std::ssize(lines)));
    return {};
  }
  if (lines.size() > 1) {
    console.print(job_table(lines, zone, console.style()));
  }
  // Of a job that was requeued, the last attempt is shown in full.
  if (const service::JobLine& last = lines.back(); last.job.id == lines.front().job.id) {
    console.print(fmt::format("{}{}\n{}", lines.size() > 1 ? "\n" : "",
                              facts_text(last, zone, console.style()),
                              usage_text(last, console.style())));
  }
  return {};
}

}  // namespace

Command show_command() {
  return {
      .name = "show",
      .summary = "Show one job: what it was given and what it used",
      .operands = Command::Operands::kOne,
      .operand_name = "JOB",
      .flags =
          std::vector<Flag>{{"cluster", "NAME", "The job's cluster, if several have its id"},
                            {"script", "", "Print its script, without what looked like secrets"},
                            kTimezoneFlag,
                            kCsvFlag} +
          price_flags(),
      .examples = "  jobfit show 4182\n  jobfit show 4190_7 --json",
      .run = run};
}

}  // namespace jobfit::cli
