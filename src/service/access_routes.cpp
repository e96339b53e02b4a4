#include <algorithm>

#include "base/text.h"
#include "job/pod_facts.h"
#include "service/body.h"
#include "service/identity.h"
#include "service/parameters.h"
#include "service/routes.h"
#include "store/audit.h"

namespace jobfit::service {
namespace {

/// `holder` is a token or a caller.
template <class Holder>
std::vector<std::string> scopes_of(const Holder& holder, bool namespaces) {
  std::vector<std::string> names;
  for (const std::string& name : holder.accounts) {
    if (name.starts_with(kNamespaceMark) == namespaces) {
      names.push_back(name.substr(namespaces ? kNamespaceMark.size() : 0));
    }
  }
  return names;
}

/// A label of RFC 1123.
bool is_namespace(std::string_view name) {
  return !name.empty() && name.size() <= 63 && name.front() != '-' && name.back() != '-' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

Json token_json(const store::Token& token) {
  return {{"id", token.id},
          {"name", token.name},
          {"role", token.role},
          {"accounts", scopes_of(token, false)},
          {"namespaces", scopes_of(token, true)},
          {"created", figure(amount(token.created))},
          {"expires", figure(token.expires)},
          {"revoked", figure(token.revoked)}};
}

bool may_manage(const Caller& caller, const store::Token& token) {
  return caller.role == Role::kAdmin || (token.name == caller.name && token.role == "user");
}

std::string described(const store::Token& token) {
  return fmt::format("{}: {} {} {}", token.id, token.role, token.name, join(token.accounts, ","));
}

Result<store::Token> token_in(const Call& call) {
  TRY_ASSIGN(BodyReader body, BodyReader::of(call.request.body));
  store::Token token{.name = call.caller.name, .role = "user", .created = current_time()};
  std::optional<Seconds> lifetime;
  std::vector<std::string> namespaces;
  body.read("namespaces", namespaces);
  token.role = namespaces.empty() ? token.role : "coordinator";
  body.read("name", token.name);
  body.read("role", token.role);
  body.read("accounts", token.accounts);
  body.read("lifetime_s", lifetime);
  TRY(body.status());
  token.expires = lifetime ? std::optional(token.created + *lifetime) : std::nullopt;
  if (lifetime == Seconds(0)) {
    return misuse("a token's lifetime must be above 0");
  }
  if (const auto& last = call.caller.expires; last && !(token.expires && token.expires < last)) {
    token.expires = last;
  }
  if (!parse_role(token.role)) {
    return misuse("{} is not a role: user, coordinator, admin, agent or feed", quote(token.role));
  }
  if (!is_name(token.name) || !std::ranges::all_of(token.accounts, is_name)) {
    return misuse("a name must not be empty, or hold a comma or a control character");
  }
  for (const std::string& name : namespaces) {
    if (!is_namespace(name)) {
      return misuse("{} is not a namespace's name: small letters, digits and '-'", quote(name));
    }
    token.accounts.push_back(std::string(kNamespaceMark) + name);
  }
  if ((token.role == "coordinator") == token.accounts.empty()) {
    return misuse("a coordinator's token needs accounts or namespaces, and no other takes any");
  }
  return token;
}

}  // namespace

Result<net::Response> me_route(const Call& call) {
  const Caller& caller = call.caller;
  return json_response(finish({{"name", caller.name},
                               {"role", name_of(caller.role)},
                               {"accounts", scopes_of(caller, false)},
                               {"namespaces", scopes_of(caller, true)},
                               {"proof", caller.proof}}));
}

Result<net::Response> tokens_route(const Call& call) {
  TRY_ASSIGN(const auto tokens, store::all_tokens(call.store.database()));
  Json list = Json::array();
  for (const store::Token& token : tokens) {
    if (may_manage(call.caller, token)) {
      list.push_back(token_json(token));
    }
  }
  return json_response(finish({{"tokens", list}}));
}

Result<net::Response> create_token_route(const Call& call) {
  if (is_browser(call.caller)) {
    return fail("a browser cannot make a token: run jobfit token create")
        .because(Cause::kForbidden);
  }
  TRY_ASSIGN(store::Token token, token_in(call));
  // A token that a stolen one could make would outlive the revoking of that.
  if (!may_manage(call.caller, token) ||
      (call.caller.role != Role::kAdmin && call.caller.proof != "munge")) {
    return fail(
               "only an admin may make this token; on the cluster, you may make a user's token "
               "in your own name")
        .because(Cause::kForbidden);
  }
  TRY_ASSIGN(const std::string secret, issue_token(call.store, token));
  TRY(audit(call.store, call.caller, call.request, "token.created", trim(described(token))));
  Json json = token_json(token);
  json["token"] = secret;
  return json_response(finish(json));
}

Result<net::Response> revoke_token_route(const Call& call) {
  TRY_ASSIGN(auto token, store::find_token(call.store.database(), call.id));
  if (!token || !may_manage(call.caller, *token)) {
    return fail("you have no token with the id {}; jobfit token list shows the ids", quote(call.id))
        .because(Cause::kNotFound);
  }
  token->revoked = token->revoked.value_or(current_time());
  TRY(store::revoke_token(call.store.database(), token->id, *token->revoked));
  TRY(audit(call.store, call.caller, call.request, "token.revoked", trim(described(*token))));
  return json_response(finish(token_json(*token)));
}

Result<net::Response> audit_route(const Call& call) {
  store::Database& database = call.store.database();
  const std::string actor = call.value("actor").value_or("");
  TRY_ASSIGN(int64_t after, call.number("after", 0));
  TRY_ASSIGN(const int64_t before, call.number("before", INT64_MAX));
  TRY_ASSIGN(const int64_t last, call.number("last", 0));
  TRY_ASSIGN(const int64_t limit, page_size(call, 100));
  if (last > 0) {
    TRY_ASSIGN(const int64_t tail, store::audit_tail(database, actor, last, before));
    after = std::max(after, tail);
  }
  Json entries = Json::array();
  Json next;
  TRY(store::read_audit(database, after, actor, limit + 1, [&](store::AuditEntry&& entry) {
    if (entry.number >= before) {
      return Status();
    }
    if (std::ssize(entries) == limit) {
      next = entries.back()["number"];
      return Status();
    }
    entries.push_back({{"number", entry.number},
                       {"at", figure(amount(entry.at))},
                       {"actor", entry.actor},
                       {"role", entry.role},
                       {"proof", entry.proof},
                       {"peer", text(entry.peer)},
                       {"action", entry.action},
                       {"detail", text(entry.detail)},
                       {"status", entry.status},
                       {"hash", entry.hash}});
    return Status();
  }));
  return json_response(finish({{"entries", entries}, {"next_after", next}}));
}

Result<net::Response> verify_audit_route(const Call& call) {
  const auto expected = call.value("expect");
  if (expected && (expected->size() != 64 ||
                   expected->find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)) {
    return misuse("{} is not a hash, which has 64 hexadecimal digits", quote(*expected));
  }
  bool found = !expected;
  int64_t count = 0;
  std::string head;
  std::string fault;
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY(store::read_audit(
      call.store.database(), INT64_MIN, "", INT64_MAX, [&](store::AuditEntry&& entry) {
        if (++count != entry.number && fault.empty()) {
          fault = fmt::format("entry {} is missing", count);
        } else if (entry.hash != store::audit_hash(head, entry) && fault.empty()) {
          fault = fmt::format("entry {} has been changed", count);
        }
        head = std::move(entry.hash);
        found = found || same_letters(head, *expected);
        return Status();
      }));
  if (!found && fault.empty()) {
    fault = "no entry has the expected hash, so the log has been cut short or rewritten";
  }
  return json_response(finish(
      {{"ok", fault.empty()}, {"entries", count}, {"head", text(head)}, {"fault", text(fault)}}));
}

}  // namespace jobfit::service
