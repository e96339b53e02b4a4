#include "cli/why_pending.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "cli/table.h"
#include "job/pod.h"

namespace jobfit::cli {
namespace {

constexpr size_t kMostHolders = 5;

std::string labelled_row(std::string_view label, std::string_view text) {
  return fmt::format("{:<12}{}\n", label, printable(text));
}

std::string limit_text(const insight::Binding& limit, const Timezone& zone, const Style& style) {
  const Quota& quota = limit.quota;
  const std::string owner = limit.owner_kind == "qos"         ? "QoS"
                            : limit.owner_kind == "partition" ? "partition"
                            : quota.user.empty()              ? "account"
                                                              : quota.user + " in account";
  std::string text = labelled_row(
      "Limit",
      fmt::format("{} ({} of {} {})", limit.figure(quota.limit), quota.setting, owner, quota.name));
  if (quota.used) {
    text += labelled_row(limit.kind.budget ? "Spent" : "In use", limit.figure(*quota.used));
  }
  text += labelled_row("This job", limit.figure(limit.asked));
  if (limit.holders.empty()) {
    return text;
  }
  Rows rows = {{"HELD BY", "USER", "NAME", "HOLDS>", "ENDS BY"}};
  for (const auto& [job, held] :
       std::span(limit.holders).first(std::min(limit.holders.size(), kMostHolders))) {
    rows.push_back({text_cell(job.id), text_cell(job.request.user), text_cell(job.request.name),
                    limit.figure(held), job.end ? zone.format(*job.end) : "-"});
  }
  text += render_table(std::move(rows), style, std::string(12, ' '));
  return limit.holders.size() > kMostHolders
             ? text +
                   labelled_row("", fmt::format("and {} more", limit.holders.size() - kMostHolders))
             : text;
}

std::string priority_text(const insight::Pending& pending) {
  std::string text = std::to_string(pending.job.priority);
  if (pending.place) {
    text += fmt::format(", place {} of {} in partition {}", pending.place->place, pending.place->of,
                        pending.partition);
  }
  text = labelled_row("Priority", text);
  std::vector<std::string> factors;
  for (PriorityFactor factor : pending.factors) {
    std::ranges::replace(factor.name, '_', ' ');
    if (factor.points != 0) {
      factors.push_back(fmt::format("{} {:.0f}", factor.name, factor.points));
    }
  }
  if (!factors.empty()) {
    text += labelled_row("Made of", join(factors, ", "));
  }
  if (const auto& share = pending.fair_share; share && share->factor) {
    text += labelled_row(
        "Fair share", fmt::format("{:.2f} of 1 in account {}: {} of the shares, {} of recent usage",
                                  *share->factor, pending.job.job.request.account,
                                  share_cell(share->shares), share_cell(share->usage)));
  }
  return text;
}

std::string remedies_text(const insight::Pending& pending, const Style& style) {
  std::string text;
  bool commands = false;
  for (const insight::Remedy& remedy : pending.remedies) {
    text += fmt::format("- {}{}{}\n", printable(remedy.advice), remedy.caution.empty() ? "" : " ",
                        printable(remedy.caution));
    if (!remedy.command.empty()) {
      text += fmt::format("    {}\n", style.bold(printable(remedy.command)));
      commands = true;
    }
  }
  if (const std::string& owner = pending.job.job.request.user;
      commands && !is_pod(pending.job.job.request) && owner != current_user()) {
    text += fmt::format("Only {} or an administrator may run these.\n", printable(owner));
  }
  return text.empty() ? "" : fmt::format("\n{}\n{}", style.bold("What can help"), text);
}

}  // namespace

std::string pending_text(const insight::Pending& pending, const Timezone& zone,
                         const Style& style) {
  const Job& job = pending.job.job;
  const Time now = current_time();
  std::string text = fmt::format("{}\n\n", style.bold(printable(pending.explanation)));
  text += labelled_row("Job", fmt::format("{} ({}) of {}", shorten(pending.target, 60),
                                          shorten(job.request.name, 60), job.request.user));
  if (job.submit) {
    text += labelled_row("Waited", format_duration(std::max(now - *job.submit, Seconds(0))));
  }
  text += labelled_row("Reason", pending.job.reason);
  for (const std::string& detail : pending.details) {
    text += labelled_row("", detail);
  }
  if (pending.limit) {
    text += limit_text(*pending.limit, zone, style);
  }
  if (is_pod(job.request)) {
    return text + remedies_text(pending, style);
  }
  text += priority_text(pending);
  const auto start = pending.expected_start;
  text += labelled_row("Start",
                       start ? fmt::format("{}, in {}, by Slurm's estimate", zone.format(*start),
                                           format_duration(std::max(*start - now, Seconds(0))))
                             : "unknown: Slurm has no estimate");
  return text + remedies_text(pending, style);
}

}  // namespace jobfit::cli
