#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "job/pod_facts.h"
#include "service/json.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::text_at;

Result<net::Request> creation(const Arguments& arguments) {
  const bool of_pods = arguments.has("namespace");
  Json body = {{"role", arguments.value("role").value_or(of_pods ? "coordinator" : "user")},
               {"accounts", arguments.list("account")}};
  if (of_pods) {
    body["namespaces"] = arguments.list("namespace");
  }
  if (arguments.operands.size() > 1) {
    body["name"] = arguments.operands[1];
  }
  if (const auto given = arguments.value("expires")) {
    const auto span = parse_span(*given);
    if (!span) {
      return misuse("--expires: {} is not a span such as 12h, 30d or 4w", quote(*given));
    }
    body["lifetime_s"] = span->count();
  }
  return net::Request{.method = "POST", .path = "/api/v1/tokens", .body = service::compact(body)};
}

Result<net::Request> request_for(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  if (words.front() == "create" && words.size() <= 2) {
    return creation(arguments);
  }
  if (words.front() == "list" && words.size() == 1) {
    return net::Request{.path = "/api/v1/tokens"};
  }
  if (words.front() == "revoke" && words.size() == 2) {
    return net::Request{.method = "DELETE", .path = "/api/v1/tokens/" + words[1]};
  }
  return misuse("say jobfit token create [NAME], jobfit token list or jobfit token revoke ID");
}

std::string tokens_text(const Json& tokens, const Timezone& zone, const Style& style) {
  Rows rows = {{"ID", "NAME", "ROLE", "ACCOUNTS", "CREATED", "EXPIRES", "REVOKED"}};
  for (const Json& token : tokens) {
    const auto time = [&](const char* key) {
      return time_cell(service::number_at(token, key), zone);
    };
    std::vector<std::string> scopes = service::texts_at(token, "accounts");
    for (const std::string& name : service::texts_at(token, "namespaces")) {
      scopes.push_back(std::string(kNamespaceMark) + name);
    }
    rows.push_back({text_cell(text_at(token, "id")), text_cell(text_at(token, "name")),
                    text_cell(text_at(token, "role")), text_cell(join(scopes, ",")),
                    time("created"), time("expires"), time("revoked")});
  }
  return tokens.empty() ? "There are no tokens.\n" : render_table(std::move(rows), style);
}

Status run_token(Invocation& call) {
  TRY_ASSIGN(const net::Request request, request_for(call.arguments));
  // A token is needed before the server has first run.
  TRY_ASSIGN(service::Api api,
             call.api(request.method == "POST" ? store::Store::IfAbsent::kCreate
                                               : store::Store::IfAbsent::kPretend));
  TRY_ASSIGN(const net::Response response, api.send(request));
  TRY_ASSIGN(const Json json, service::parse_document(response.body));
  const std::string described = printable(fmt::format(
      "{} for {} {}", text_at(json, "id"), text_at(json, "role"), text_at(json, "name")));
  if (call.json()) {
    call.console.print(response.body);
  } else if (request.method == "POST") {
    call.console.print(printable(text_at(json, "token")) + '\n');
    call.console.note(fmt::format("Made token {}. It cannot be shown again.", described));
  } else if (request.method == "DELETE") {
    call.console.print(fmt::format("Revoked token {}.\n", described));
  } else {
    call.console.print(
        tokens_text(service::member(json, "tokens"), call.settings.timezone, call.console.style()));
  }
  return {};
}

}  // namespace

Command token_command() {
  return {.name = "token",
          .summary = "Create, list or revoke the tokens that a server accepts",
          .operands = Command::Operands::kAtLeastOne,
          .operand_name = "ACTION",
          .flags = {{"role", "ROLE", "user (default), coordinator, admin, agent or feed"},
                    {"account", "LIST", "A coordinator's accounts"},
                    {"namespace", "LIST", "A coordinator's namespaces, whose pods it may see"},
                    {"expires", "SPAN", "After 12h, 30d or 4w, say (default: never)"},
                    kTimezoneFlag},
          .examples =
              "  jobfit token create --expires 30d          # your own, for a laptop\n"
              "  jobfit token create --namespace ml,vision ml-team\n"
              "  jobfit token create --role agent nodes\n  jobfit token list\n"
              "  jobfit token revoke 3f9a01c27b44",
          .run = run_token};
}

}  // namespace jobfit::cli
