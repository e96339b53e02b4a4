#include "cli/digest_text.h"

#include "base/text.h"
#include "cli/findings_text.h"
#include "cli/table.h"
#include "service/findings.h"

namespace jobfit::cli {
namespace {

using service::count_at;
using service::Json;
using service::member;
using service::number_at;
using service::text_at;

bool is_estimate(const Json& entry) {
  return member(entry, "estimated") == true;
}

std::string lost_text(const Json& figures) {
  return insight::loss_text(service::finding_in(figures).loss);
}

/// "about 300 core-hours (6 USD)". Empty if nothing was lost.
std::string cost_text(const Json& digest, const Json& figures, bool estimated) {
  const std::string lost = lost_text(figures);
  const auto cost = number_at(figures, "cost");
  return lost.empty() ? ""
                      : fmt::format("{}{}{}", estimated ? "about " : "", lost,
                                    cost > 0 ? fmt::format(" ({} {})", number_cell(cost),
                                                           printable(text_at(digest, "currency")))
                                             : "");
}

std::string extent_text(const Json& entry) {
  const std::string jobs = count_of(count_at(entry, "jobs"), "job");
  const int64_t found = count_at(entry, "found_in_jobs");
  return is_estimate(entry)
             ? fmt::format("Found in {} of a sample of {} from {}, so the cost is an estimate.",
                           found, count_at(entry, "examined_jobs"), jobs)
             : fmt::format("Found in {} of {}.", found, jobs);
}

std::string entry_text(const Json& digest, const Json& entry, const Style& style) {
  const insight::Finding finding = service::finding_in(member(entry, "finding"));
  const std::string kind = text_at(entry, "kind");
  const std::string title =
      fmt::format("{}: {} [{}]\n", kind.empty() ? "Jobs with no name" : quote(kind),
                  style.bold(finding.title), finding.id);
  return title +
         finding_lines(
             {{"", extent_text(entry)},
              {"Cost: ", cost_text(digest, member(entry, "finding"), is_estimate(entry))},
              {fmt::format("Job {}: ", text_cell(text_at(entry, "example_job"))), finding.evidence},
              {"Fix: ", finding.fix}},
             finding, style);
}

std::string cost_cell(const Json& entry) {
  return (is_estimate(entry) ? "~" : "") + number_cell(number_at(entry, "cost"));
}

std::string sick_text(const Json& cards, const Style& style) {
  std::string text = cards.empty() ? "" : '\n' + style.bold("Sick GPUs") + '\n';
  for (const Json& card : cards) {
    for (const Json& flag : member(card, "flags")) {
      text += wrap_text(printable(fmt::format("{} {}, {}{}: {}", text_at(card, "node"),
                                              text_at(card, "uuid"), text_at(flag, "kind"),
                                              member(flag, "active") == true ? "" : " (past)",
                                              text_at(flag, "evidence"))),
                        "  ");
    }
  }
  return text;
}

}  // namespace

std::string period_text(const Json& digest, const Timezone& zone) {
  const auto until = number_at(digest, "until");
  return fmt::format("submitted since {}{}", time_cell(number_at(digest, "since"), zone),
                     until ? " and before " + time_cell(until, zone) : "");
}

std::string note_text(const Json& digest, const Json& note, const Timezone& zone,
                      const Style& style) {
  std::string text = style.bold(fmt::format("Jobs of {} {}", text_cell(text_at(note, "user"), 60),
                                            period_text(digest, zone))) +
                     '\n';
  if (const std::string cost = cost_text(digest, note, is_estimate(note)); !cost.empty()) {
    text += wrap_text(fmt::format("Lost in all: {}.", cost), "");
  }
  for (int rank = 0; const Json& entry : member(note, "findings")) {
    text += fmt::format("\n{:>2}. {}", ++rank, entry_text(digest, entry, style));
  }
  return text;
}

std::string summary_text(const Json& digest, const Timezone& zone, const Style& style) {
  const Json& summary = member(digest, "summary");
  const std::string currency = text_cell(text_at(digest, "currency")) + '>';
  const std::string cost = cost_text(digest, summary, is_estimate(summary));
  std::string text = style.bold("Summary of jobs " + period_text(digest, zone)) + '\n';
  text += wrap_text(fmt::format("Examined: {} of {}, in {} of {}. {}",
                                format_number(amount(count_at(digest, "examined_jobs"))),
                                count_of(count_at(digest, "jobs"), "job"),
                                format_number(amount(count_at(digest, "examined_kinds"))),
                                count_of(count_at(digest, "kinds"), "kind"),
                                cost.empty() ? "" : "Lost in those kinds: " + cost + '.'),
                    "");
  if (!member(summary, "findings").empty()) {
    Rows findings = {{"FINDING", "USERS>", currency, "LOST"}};
    for (const Json& total : member(summary, "findings")) {
      findings.push_back({text_cell(text_at(total, "id")), std::to_string(count_at(total, "users")),
                          cost_cell(total), lost_text(total)});
    }
    Rows users = {{"USER", currency, "LOST"}};
    for (const Json& user : member(summary, "users")) {
      users.push_back({text_cell(text_at(user, "user")), cost_cell(user), lost_text(user)});
    }
    text +=
        fmt::format("\n{}\n{}\nFindings of one job may overlap, and totals count that once.{}\n",
                    render_table(std::move(findings), style), render_table(std::move(users), style),
                    is_estimate(summary) ? " ~ is an estimate from a sample." : "");
  }
  return text + sick_text(member(summary, "gpus"), style);
}

}  // namespace jobfit::cli
