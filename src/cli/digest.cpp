#include "base/text.h"
#include "cli/digest_text.h"
#include "cli/shared_flags.h"
#include "service/digest_mail.h"
#include "service/parameters.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::member;

constexpr std::string_view kMailFooter = "\njobfit show JOB gives all that is known of a job.\n";

/// A line on the users whom --min-cost leaves out; empty if there are none.
std::string left_out_text(const Json& digest) {
  const int64_t users = service::count_at(digest, "users_under_min_cost");
  return users == 0 ? "" : fmt::format("Left out by --min-cost: {}.\n", count_of(users, "user"));
}

void print(Invocation& call, const Json& digest) {
  const Timezone& zone = call.settings.timezone;
  const Json& notes = member(digest, "notes");
  const Json& summary = member(digest, "summary");
  std::vector<std::string> parts;
  for (const Json& note : notes) {
    parts.push_back(note_text(digest, note, zone, call.console.style()));
  }
  if (const std::string left_out = left_out_text(digest); !left_out.empty()) {
    parts.push_back(left_out);
  } else if (notes.empty()) {
    parts.push_back(fmt::format("No findings among {} {}.\n",
                                count_of(service::count_at(digest, "jobs"), "job"),
                                period_text(digest, zone)));
  }
  // Of one user's jobs, it would only say the same again.
  if (!summary.is_null() && (notes.size() > 1 || !member(summary, "gpus").empty())) {
    parts.push_back(summary_text(digest, zone, call.console.style()));
  }
  call.console.print(join(parts, "\n"));
}

Status send(Invocation& call, service::Api& api, Json digest) {
  const Timezone& zone = call.settings.timezone;
  const service::DigestTexts texts = {
      .note =
          [&](const Json& note) { return note_text(digest, note, zone, {}).append(kMailFooter); },
      .summary = [&] { return summary_text(digest, zone, {}); }};
  TRY_ASSIGN(const auto deliveries, service::send_digest(api, digest, texts, call.settings.digest));
  Json mails = Json::array();
  int64_t sent = 0;
  int64_t failed = 0;
  for (const service::Delivery& each : deliveries) {
    sent += each.sent ? 1 : 0;
    if (!each.error.empty()) {
      ++failed;
      call.console.warn(fmt::format(
          "no mail to {}: {}", quote(each.user.empty() ? each.address : each.user), each.error));
    }
    mails.push_back({{"user", service::text(each.user)},
                     {"address", service::text(each.address)},
                     {"sent", each.sent},
                     {"error", service::text(each.error)}});
  }
  digest["mails"] = std::move(mails);
  call.console.print(
      call.json()
          ? service::finish(digest)
          : fmt::format("Sent {}; {} had nothing new; {} failed.\n{}", count_of(sent, "mail"),
                        count_of(std::ssize(deliveries) - sent - failed, "recipient"), failed,
                        left_out_text(digest)));
  call.exit_code = failed > 0 ? 1 : 0;
  return {};
}

Status run_digest(Invocation& call) {
  const bool sends = call.arguments.has("send");
  TRY_ASSIGN(const JobFilter filter, read_filter(call));
  net::Query query = service::query_of(filter);
  if (const auto least = call.arguments.value("min-cost")) {
    query.emplace("min_cost", *least);
  }
  service::add_overrides(call.settings, fmt::format("{} risk", service::kPriceParameters), query);
  TRY_ASSIGN(service::Api api, call.history());
  TRY_ASSIGN(const std::string answer, api.get("/api/v1/digest", std::move(query)));
  TRY_ASSIGN(Json digest, service::parse_document(answer));
  for (const std::string& warning : service::texts_at(digest, "warnings")) {
    call.console.warn(printable(warning));
  }
  if (sends) {
    return send(call, api, std::move(digest));
  }
  if (call.json()) {
    call.console.print(answer);
  } else {
    print(call, digest);
  }
  return {};
}

}  // namespace

Command digest_command() {
  return {
      .name = "digest",
      .summary = "Write each user their costliest findings of the last week, and admins a summary",
      .flags =
          std::vector<Flag>{
              {"send", "", "Mail what is new through sendmail, and print only the outcome"},
              {"min-cost", "PRICE", "Leave out users whose findings cost less in all (default 0)"},
              kRiskFlag} +
          filter_flags() + price_flags(),
      .examples =
          "  jobfit digest --since 30d --account physics\n"
          "  jobfit digest --send --min-cost 1   # from cron, as an admin",
      .run = run_digest};
}

}  // namespace jobfit::cli
