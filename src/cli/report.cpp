#include <algorithm>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

using insight::ResourceTally;
using insight::Tally;

constexpr double kHour = 3600;

std::string hours(double seconds, bool is_known, double unit = 1) {
  return number_cell(is_known ? std::optional(seconds / kHour / unit) : std::nullopt);
}

std::string money(double cost, bool is_known) {
  if (is_known && cost > 0 && cost < 0.01) {
    return cost < 0.0001 ? "<0.0001" : fmt::format("{:.4f}", cost);
  }
  return !is_known ? "-" : cost < 100 ? fmt::format("{:.2f}", cost) : format_number(cost);
}

std::string title_text(const service::Report& report, const Timezone& zone) {
  std::string text = count_of(report.total.jobs, "job");
  if (report.first_date) {
    const std::string first = zone.format_date(*report.first_date);
    const std::string last = zone.format_date(*report.last_date);
    text += first == last ? ", submitted on " + first
                          : fmt::format(", submitted from {} to {}", first, last);
  }
  return text + "\n\n";
}

std::string fixes_text(const service::Report& report, const Style& style) {
  std::string text = report.fixes.empty() ? "" : style.bold("Fix these first") + '\n';
  const auto priced = [&](double cost) {
    return fmt::format("{} {}", money(cost, true), printable(report.prices.currency));
  };
  for (int rank = 0; const service::Fix& fix : report.fixes) {
    const Tally& tally = fix.kind.tally;
    std::vector<std::string> facts = {count_of(tally.jobs, "job")};
    for (const auto& [name, share] :
         {std::pair("memory", tally.memory.efficiency()), std::pair("CPU", tally.cpu.efficiency()),
          std::pair("GPU", tally.gpu.efficiency())}) {
      if (share) {
        facts.push_back(fmt::format("{} {} used", name, format_share(*share)));
      }
    }
    if (tally.failed > 0) {
      facts.push_back(fmt::format("{} failed", format_number(amount(tally.failed))));
    }
    text += fmt::format("{:>2}. {}{}: {} unused or lost ({})\n", ++rank, text_cell(fix.kind.user),
                        fix.kind.stem.empty() ? "" : ", " + shorten(fix.kind.stem, 40),
                        priced(tally.cost(report.prices, &ResourceTally::avoidable)),
                        join(facts, ", "));
    if (!fix.sbatch_flags.empty()) {
      text += fmt::format("    {}  (for jobs like {}{})\n", style.bold(join(fix.sbatch_flags, " ")),
                          printable(fix.latest_job),
                          fix.saving > 0 ? "; saves about " + priced(fix.saving) : "");
    }
    for (const std::string& note : fix.notes) {
      text += fmt::format("    {}\n", note);
    }
  }
  return text + (text.empty() ? "" : "\n");
}

std::string totals_text(const service::Report& report, const Style& style) {
  const Tally& total = report.total;
  const insight::Prices& prices = report.prices;
  const auto row = [&](std::string name, const ResourceTally& tally, double unit) {
    const bool held = tally.allocated_jobs > 0;
    const bool measured = tally.measured_jobs > 0;
    return std::vector<std::string>{std::move(name),
                                    hours(tally.allocated, held, unit),
                                    hours(tally.used, measured, unit),
                                    hours(tally.wasted, measured, unit),
                                    share_cell(tally.efficiency()),
                                    style.bar(tally.efficiency()),
                                    share_cell(tally.unmeasured_share()),
                                    hours(tally.failed, held, unit)};
  };
  const auto cost = [&](auto figure, bool is_known) {
    return money(total.cost(prices, figure), is_known);
  };
  std::string text = render_table(
      {{"", "ALLOCATED>", "USED>", "WASTED>", "EFFICIENCY>", "", "UNMEASURED>", "IN FAILED JOBS>"},
       row("core-hours", total.cpu, 1),
       row("memory GB-hours", total.memory, kGiB),
       row("GPU-hours", total.gpu, 1),
       {"cost, " + shorten(prices.currency, 10),
        cost(&ResourceTally::allocated, total.any_allocated()),
        cost(&ResourceTally::used, total.any_measured()),
        cost(&ResourceTally::wasted, total.any_measured()), "", "", "",
        cost(&ResourceTally::failed, total.any_allocated())}},
      style);
  text += fmt::format(
      "\nUsed and wasted cover measured jobs only: of {} that ran, {} for CPU and {} for memory.\n",
      format_number(amount(total.ran)), format_number(amount(total.cpu.measured_jobs)),
      format_number(amount(total.memory.measured_jobs)));
  if (total.running > 0) {
    text += fmt::format(
        "{} had not ended when recorded: a later sync or import will measure the use.\n",
        count_of(total.running, "job"));
  }
  if (const auto accuracy = total.limit_accuracy()) {
    text += fmt::format("Completed jobs used {} of their time limits.\n", format_share(*accuracy));
  }
  text += total.failed == 0
              ? "No job failed.\n"
              : fmt::format("{} failed, after {} hours of running.\n",
                            count_of(total.failed, "job"), hours(total.failed_seconds, true));
  return text + fmt::format("Prices{}: {:g} a core-hour, {:g} a GB-hour, {:g} a GPU-hour.\n\n",
                            prices == insight::Prices() ? " (defaults; see --cpu-price)" : "",
                            prices.cpu_hour, prices.memory_gb_hour, prices.gpu_hour);
}

std::string savings_text(const service::Report& report, const Style& style) {
  const insight::Savings& savings = report.savings;
  if (savings.advised == 0) {
    return "";
  }
  const insight::Prices& prices = report.prices;
  std::string text = fmt::format("{}\nOf {} submitted through jobfit sbatch, {} took the advice.\n",
                                 style.bold("Advice taken"), count_of(savings.advised, "job"),
                                 format_number(amount(savings.applied)));
  if (savings.ended > 0) {
    const double cost = prices.cost(savings.cpu_seconds, savings.byte_seconds, 0);
    text += fmt::format(
        "Saved in the {} that ended: {} GB-hours, {} core-hours and {} hours of time limit, worth "
        "{} {}.\nKills caused: {} for memory and {} for time, which held {} {}. Kills averted: "
        "{}.\n",
        format_number(amount(savings.ended)), hours(savings.byte_seconds, true, kGiB),
        hours(savings.cpu_seconds, true), hours(savings.limit_seconds, true), money(cost, true),
        printable(prices.currency), savings.memory_kills, savings.time_kills,
        money(savings.lost.cost(prices, &ResourceTally::allocated), true),
        printable(prices.currency), savings.kills_averted);
  }
  return text + '\n';
}

std::string groups_text(const service::Report& report, size_t limit, const Style& style) {
  std::string heading(insight::kGroupNames[static_cast<size_t>(report.group_by)]);
  std::ranges::transform(heading, heading.begin(), to_upper);
  std::vector<std::vector<std::string>> rows = {{heading, "JOBS>", "FAILED>", "CORE-H>", "USED>",
                                                 "", "GB-H>", "USED>", "", "GPU-H>", "LIMIT USED>",
                                                 "WASTE COST>", "FAILURE COST>"}};
  const size_t shown = limit == 0 ? report.groups.size() : std::min(limit, report.groups.size());
  for (const auto& [key, tally] : std::span(report.groups).first(shown)) {
    rows.push_back(
        {text_cell(key), number_cell(amount(tally.jobs)), number_cell(amount(tally.failed)),
         hours(tally.cpu.allocated, tally.cpu.allocated_jobs > 0),
         share_cell(tally.cpu.efficiency()), style.bar(tally.cpu.efficiency(), 6),
         hours(tally.memory.allocated, tally.memory.allocated_jobs > 0, kGiB),
         share_cell(tally.memory.efficiency()), style.bar(tally.memory.efficiency(), 6),
         hours(tally.gpu.allocated, tally.gpu.allocated_jobs > 0),
         share_cell(tally.limit_accuracy()),
         money(tally.cost(report.prices, &ResourceTally::wasted), tally.any_measured()),
         money(tally.cost(report.prices, &ResourceTally::failed), tally.any_allocated())});
  }
  const size_t hidden = report.groups.size() - shown;
  return render_table(rows, style) +
         (hidden > 0 ? fmt::format("... and {} more; --limit 0 shows all\n", hidden) : "");
}

Status run(Invocation& call) {
  service::ReportQuery query;
  TRY_ASSIGN(query.filter, read_filter(call));
  TRY_ASSIGN(const size_t group_by, call.arguments.choice("by", insight::kGroupNames));
  query.group_by = static_cast<insight::GroupBy>(group_by);
  TRY_ASSIGN(query.top, call.arguments.count("top", query.top));
  const bool shows_all = call.json() || call.csv() || query.group_by == insight::GroupBy::kWeek;
  TRY_ASSIGN(const size_t limit, call.arguments.count("limit", shows_all ? 0 : 20));
  TRY_ASSIGN(store::Store store, call.open_history());
  TRY_ASSIGN(service::Report report, service::report(store, query, call.settings));
  const Style& style = call.console.style();
  if (call.json() || call.csv()) {
    report.groups.resize(limit == 0 ? report.groups.size() : std::min(limit, report.groups.size()));
    call.console.print(call.json() ? service::to_json(report) : service::to_csv(report));
  } else if (report.total.jobs == 0) {
    call.console.print("No jobs match.\n");
  } else {
    call.console.print(title_text(report, call.settings.timezone) + fixes_text(report, style) +
                       totals_text(report, style) + savings_text(report, style) +
                       groups_text(report, limit, style));
  }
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
                  {"top", "N", "How many kinds of job to lead with (default 5)"},
                  {"limit", "N", "How many groups to show; 0 is all (default 20 in a table)"},
                  kCsvFlag,
                  kRiskFlag,
                  kSiteFlag} +
              filter_flags() + price_flags(),
          .examples = "  jobfit report\n  jobfit report --account physics --since 30d --by name",
          .run = run};
}

}  // namespace jobfit::cli
