#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "service/fetch.h"
#include "store/location.h"

namespace jobfit::cli {
namespace {

using service::count_at;
using service::Json;
using service::text_at;

Status verify(Invocation& call, service::Api& api) {
  net::Query query;
  if (const auto expected = call.arguments.value("expect")) {
    query.emplace("expect", *expected);
  }
  TRY_ASSIGN(const std::string document, api.get("/api/v1/audit/verification", query));
  TRY_ASSIGN(const Json json, service::parse_document(document));
  const bool sound = service::member(json, "ok") == true;
  // A store that is not there is read as an empty one.
  if (api.local_store() != nullptr && count_at(json, "entries") == 0) {
    return fail("the audit log of {} is empty, or the store is not there",
                store::shown(call.settings.db));
  }
  if (call.json()) {
    call.console.print(document);
  } else if (sound) {
    call.console.print(fmt::format("The chain is whole. Entries: {}. Last hash: {}\n",
                                   count_at(json, "entries"),
                                   text_cell(text_at(json, "head"), 64)));
  }
  return sound ? Status()
               : fail("the audit log is not whole: {}", printable(text_at(json, "fault")));
}

std::string entries_text(const Json& entries, const Timezone& zone, const Style& style) {
  Rows rows = {{"ENTRY>", "TIME", "WHO", "ROLE", "PROOF", "FROM", "STATUS>", "WHAT"}};
  for (const Json& entry : entries) {
    const auto cell = [&](const char* key) { return text_cell(text_at(entry, key), 40); };
    rows.push_back({std::to_string(count_at(entry, "number")),
                    time_cell(service::number_at(entry, "at"), zone), cell("actor"), cell("role"),
                    cell("proof"), cell("peer"), std::to_string(count_at(entry, "status")),
                    shorten(text_at(entry, "action") + ' ' + text_at(entry, "detail"), 160)});
  }
  return entries.empty() ? "No entries match.\n" : render_table(std::move(rows), style);
}

Status run_audit(Invocation& call) {
  const Arguments& arguments = call.arguments;
  TRY_ASSIGN(service::Api api, call.api());
  if (arguments.has("verify") || arguments.has("expect")) {
    return verify(call, api);
  }
  TRY_ASSIGN(size_t after, arguments.count("after", 0));
  TRY_ASSIGN(const size_t most, arguments.count("limit", arguments.has("after") ? 0 : 50));
  // Without --after, the limit counts from the end.
  size_t last = arguments.has("after") ? 0 : most;
  Json entries = Json::array();
  do {
    TRY_ASSIGN(const Json page, service::fetch(api, "/api/v1/audit",
                                               {{"actor", arguments.value("user").value_or("")},
                                                {"after", std::to_string(after)},
                                                {"last", std::to_string(std::exchange(last, 0))},
                                                {"limit", "0"}}));

    for (const Json& entry : service::member(page, "entries")) {
      if (most == 0 || entries.size() < most) {
        entries.push_back(entry);
      }
    }
    after = count_at(page, "next_after");
  } while (after > 0 && (most == 0 || entries.size() < most));
  call.console.print(call.json()
                         ? service::finish({{"entries", entries}})
                         : entries_text(entries, call.settings.timezone, call.console.style()));
  return {};
}

}  // namespace

Command audit_command() {
  return {.name = "audit",
          .summary = "List or verify the log of who read or changed what",
          .flags = {{"user", "NAME", "Only what this user or token did", "-u"},
                    {"after", "ENTRY", "From after this entry on (default: the latest)"},
                    {"limit", "N", "How many to show; 0 is all (default 50, or all with --after)"},
                    {"verify", "", "Check the chain of hashes, and print the last"},
                    {"expect", "HASH", "Check too that the chain still holds this earlier hash"},
                    kTimezoneFlag},
          .examples = "  jobfit audit --user alice\n  jobfit audit --verify",
          .run = run_audit};
}

}  // namespace jobfit::cli
