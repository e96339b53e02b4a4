#include "cli/report_text.h"

#include <algorithm>
#include "base/text.h"
#include "cli/report_gpus.h"
#include "cli/table.h"
#include "service/findings.h"

namespace jobfit::cli {
namespace {

constexpr double kLeastMoney = 0.0001;

using service::count_at;
using service::Json;
using service::member;
using service::number_at;
using service::text_at;
using Figure = std::optional<double>;

Figure figure_at(const Json& tally, const std::string& part, const std::string& key) {
  return number_at(member(tally, part), key);
}

std::string count_cell(const Json& object, const std::string& key) {
  return number_cell(number_at(object, key));
}

std::string money(Figure cost) {
  if (cost > 0 && cost < 0.01) {
    return cost < kLeastMoney ? "<0.0001" : fmt::format("{:.4f}", *cost);
  }
  return !cost ? "-" : cost < 100 ? fmt::format("{:.2f}", *cost) : format_number(*cost);
}

insight::Prices prices_in(const Json& report) {
  const auto price = [&](const char* key) { return figure_at(report, "prices", key).value_or(0); };
  return {printable(text_at(member(report, "prices"), "currency")), price("cpu_hour"),
          price("memory_gb_hour"), price("gpu_hour")};
}

std::string priced(const Json& report, Figure cost) {
  return fmt::format("{} {}", money(cost), prices_in(report).currency);
}

std::string title_text(const Json& report, const Timezone& zone) {
  std::string text = count_of(count_at(member(report, "total"), "jobs"), "job");
  if (number_at(report, "first_submit")) {
    const std::string first = zone.format_date(Time(Seconds(count_at(report, "first_submit"))));
    const std::string last = zone.format_date(Time(Seconds(count_at(report, "last_submit"))));
    text += first == last ? ", submitted on " + first
                          : fmt::format(", submitted from {} to {}", first, last);
  }
  return text + "\n\n";
}

std::string fixes_text(const Json& report, const Style& style) {
  std::string text = member(report, "top").empty() ? "" : style.bold("Fix these first") + '\n';
  for (int rank = 0; const Json& fix : member(report, "top")) {
    std::vector<std::string> facts = {count_of(count_at(fix, "jobs"), "job")};
    for (const auto& [name, part] :
         {std::pair("memory", "memory"), std::pair("CPU", "cpu"), std::pair("GPU", "gpu")}) {
      if (const Figure share = figure_at(fix, part, "efficiency")) {
        facts.push_back(fmt::format("{} {} used", name, format_share(*share)));
      }
    }
    if (count_at(fix, "failed_jobs") > 0) {
      facts.push_back(count_cell(fix, "failed_jobs") + " failed");
    }
    const std::string stem = text_at(fix, "name");
    text +=
        fmt::format("{:>2}. {}{}: {} unused or lost ({})\n", ++rank,
                    text_cell(text_at(fix, "user")), stem.empty() ? "" : ", " + text_cell(stem, 40),
                    priced(report, figure_at(fix, "cost", "avoidable")), join(facts, ", "));
    if (const auto flags = service::changes_in(fix); !flags.empty()) {
      const Figure saving = number_at(fix, "saving");
      text += fmt::format("    {}  (for jobs like {}{})\n", style.bold(printable(join(flags, " "))),
                          printable(text_at(fix, "latest_job")),
                          saving >= kLeastMoney ? "; saves about " + priced(report, saving) : "");
    }
    for (const std::string& note : service::texts_at(fix, "notes")) {
      text += fmt::format("    {}\n", printable(note));
    }
  }
  return text + (text.empty() ? "" : "\n");
}

std::string totals_table(const Json& total, const insight::Prices& prices, const Style& style) {
  const auto row = [&](std::string name, const char* part, const std::string& suffix, double unit) {
    const auto held = [&](const char* key) {
      return hours_cell(figure_at(total, part, key + suffix), unit);
    };
    const Figure efficiency = figure_at(total, part, "efficiency");
    return std::vector<std::string>{std::move(name),
                                    held("allocated"),
                                    held("used"),
                                    held("wasted"),
                                    share_cell(efficiency),
                                    style.bar(efficiency),
                                    share_cell(figure_at(total, part, "unmeasured_share")),
                                    held("failed")};
  };
  const auto cost = [&](const char* key) { return money(figure_at(total, "cost", key)); };
  const double used = prices.cost(figure_at(total, "cpu", "used_s").value_or(0),
                                  figure_at(total, "memory", "used_byte_s").value_or(0),
                                  figure_at(total, "gpu", "used_s").value_or(0));
  return render_table(
      {{"", "ALLOCATED>", "USED>", "WASTED>", "EFFICIENCY>", "", "UNMEASURED>", "IN FAILED JOBS>"},
       row("core-hours", "cpu", "_s", 1),
       row("memory GB-hours", "memory", "_byte_s", kGiB),
       row("GPU-hours", "gpu", "_s", 1),
       {"cost, " + shorten(prices.currency, 10), cost("allocated"),
        figure_at(total, "cost", "wasted") ? money(used) : "-", cost("wasted"), "", "", "",
        cost("failed")}},
      style);
}

std::string totals_text(const Json& report, const Style& style) {
  const Json& total = member(report, "total");
  const insight::Prices prices = prices_in(report);
  std::string text = totals_table(total, prices, style);
  text += fmt::format(
      "\nUsed and wasted cover measured jobs only: of {} that ran, {} for CPU and {} for memory.\n",
      count_cell(total, "ran_jobs"), count_cell(member(total, "cpu"), "measured_jobs"),
      count_cell(member(total, "memory"), "measured_jobs"));
  if (const int64_t running = count_at(total, "running_jobs"); running > 0) {
    text += fmt::format(
        "{} had not ended when recorded: a later sync or import will measure the use.\n",
        count_of(running, "job"));
  }
  if (const Figure accuracy = number_at(total, "time_limit_accuracy")) {
    text += fmt::format("Completed jobs used {} of their time limits.\n", format_share(*accuracy));
  }
  const int64_t failed = count_at(total, "failed_jobs");
  text += failed == 0
              ? "No job failed.\n"
              : fmt::format("{} failed, after {} hours of running.\n", count_of(failed, "job"),
                            hours_cell(number_at(total, "failed_elapsed_s")));
  return text + fmt::format("Prices{}: {:g} a core-hour, {:g} a GB-hour, {:g} a GPU-hour.\n\n",
                            prices == insight::Prices() ? " (defaults; see --cpu-price)" : "",
                            prices.cpu_hour, prices.memory_gb_hour, prices.gpu_hour);
}

std::string savings_text(const Json& report, const Style& style) {
  const Json& savings = member(report, "advice");
  if (count_at(savings, "advised_jobs") == 0) {
    return "";
  }
  std::string text =
      fmt::format("{}\nOf {} submitted through jobfit sbatch, {} took the advice.\n",
                  style.bold("Advice taken"), count_of(count_at(savings, "advised_jobs"), "job"),
                  count_cell(savings, "applied_jobs"));
  if (count_at(savings, "ended_jobs") > 0) {
    text += fmt::format(
        "Saved in the {} that ended: {} GB-hours, {} core-hours and {} hours of time limit, worth "
        "{}.\nKills caused: {} for memory and {} for time, which held {}. Kills averted: {}.\n",
        count_cell(savings, "ended_jobs"),
        hours_cell(number_at(savings, "saved_memory_byte_s"), kGiB),
        hours_cell(number_at(savings, "saved_cpu_s")),
        hours_cell(number_at(savings, "saved_time_limit_s")),
        priced(report, number_at(savings, "saved_cost")), count_cell(savings, "memory_kills"),
        count_cell(savings, "time_kills"), priced(report, number_at(savings, "kill_cost")),
        count_cell(savings, "kills_averted"));
  }
  return text + '\n';
}

std::string groups_text(const Json& report, const Style& style) {
  std::string heading = printable(text_at(report, "group_by"));
  std::ranges::transform(heading, heading.begin(), to_upper);
  Rows rows = {{heading, "JOBS>", "FAILED>", "CORE-H>", "USED>", "", "GB-H>", "USED>", "", "GPU-H>",
                "LIMIT USED>", "WASTE COST>", "FAILURE COST>"}};
  for (const Json& group : member(report, "groups")) {
    const Figure cpu = figure_at(group, "cpu", "efficiency");
    const Figure memory = figure_at(group, "memory", "efficiency");
    rows.push_back(
        {text_cell(text_at(group, "key")), count_cell(group, "jobs"),
         count_cell(group, "failed_jobs"), hours_cell(figure_at(group, "cpu", "allocated_s")),
         share_cell(cpu), style.bar(cpu, 6),
         hours_cell(figure_at(group, "memory", "allocated_byte_s"), kGiB), share_cell(memory),
         style.bar(memory, 6), hours_cell(figure_at(group, "gpu", "allocated_s")),
         share_cell(number_at(group, "time_limit_accuracy")),
         money(figure_at(group, "cost", "wasted")), money(figure_at(group, "cost", "failed"))});
  }
  const int64_t hidden = count_at(report, "group_count") - (std::ssize(rows) - 1);
  return render_table(rows, style) +
         (hidden > 0 ? fmt::format("... and {} more; --limit 0 shows all\n", hidden) : "");
}

}  // namespace

std::string report_text(const Json& report, const Timezone& zone, const Style& style) {
  if (count_at(member(report, "total"), "jobs") == 0) {
    return "No jobs match.\n";
  }
  return title_text(report, zone) + fixes_text(report, style) + totals_text(report, style) +
         gpus_text(report, style) + savings_text(report, style) + groups_text(report, style);
}

}  // namespace jobfit::cli
