#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "service/json.h"
#include "service/parameters.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::member;
using service::number_at;
using service::text_at;

std::string cards_text(const Json& cards, const Timezone& zone, const Style& style) {
  Rows rows = {{"NODE", "GPU>", "MODEL", "UUID", "SEEN", "FLAGS"}};
  std::string evidence;
  for (const Json& card : cards) {
    const std::string index = number_cell(number_at(card, "index"));
    std::vector<std::string> kinds;
    for (const Json& flag : member(card, "flags")) {
      const std::string kind = printable(text_at(flag, "kind"));
      kinds.push_back(kind + (member(flag, "active") == true ? "" : " (past)"));
      evidence += fmt::format(
          "{} GPU {}, {}, from {} to {}: {}\n", printable(text_at(card, "node")), index, kind,
          time_cell(number_at(flag, "first"), zone), time_cell(number_at(flag, "last"), zone),
          printable(text_at(flag, "evidence")));
    }
    rows.push_back({text_cell(text_at(card, "node")), index, text_cell(text_at(card, "model")),
                    text_cell(text_at(card, "uuid"), 40), time_cell(number_at(card, "seen"), zone),
                    join(kinds, ", ")});
  }
  return render_table(std::move(rows), style) + (evidence.empty() ? "" : '\n' + evidence);
}

Status run_gpus(Invocation& call) {
  TRY_ASSIGN(const JobFilter filter, read_filter(call));
  net::Query query = service::query_of(filter);
  query.emplace("flagged", call.arguments.has("all") ? "false" : "true");
  for (const std::string& node : call.arguments.list("node")) {
    query.emplace("node", node);
  }
  TRY_ASSIGN(service::Api api, call.api());
  TRY_ASSIGN(const std::string answer, api.get("/api/v1/gpus", std::move(query)));
  TRY_ASSIGN(const Json document, service::parse_document(answer));
  const int64_t total = service::count_at(document, "total");
  if (call.json()) {
    call.console.print(answer);
  } else if (total == 0) {
    call.console.print("No such GPU is known. jobfit-agent reports each node's to the server.\n");
  } else if (member(document, "gpus").empty()) {
    call.console.print(
        fmt::format("Of {}, none is flagged. --all lists them.\n", count_of(total, "GPU")));
  } else {
    call.console.print(
        cards_text(member(document, "gpus"), call.settings.timezone, call.console.style()));
  }
  return {};
}

}  // namespace

Command gpus_command() {
  return {.name = "gpus",
          .summary = "List the GPUs that look sick, with the evidence",
          .flags = {{"all", "", "List the sound ones too"},
                    {"node", "LIST", "Only these nodes"},
                    {"cluster", "LIST", "Only these clusters", "-M"},
                    {"since", "DATE", "Flags that held since then (default 7d)", "-S"},
                    kTimezoneFlag},
          .examples = "  jobfit gpus\n  jobfit gpus --all --node g12 --json",
          .run = run_gpus};
}

}  // namespace jobfit::cli
