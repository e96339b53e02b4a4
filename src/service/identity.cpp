#include "service/identity.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "net/digest.h"
#include "net/munge.h"
#include "store/audit.h"

namespace jobfit::service {
namespace {

/// A token is "jobfit_ID_SECRET". The secret is 256 random bits, so a fast hash is enough.
constexpr std::string_view kTokenPrefix = "jobfit_";
constexpr size_t kIdBytes = 6;
constexpr size_t kSecretBytes = 32;
constexpr size_t kLongestAuditText = 2000;

Error unproven(std::string_view why) {
  return fail("{}", why).because(Cause::kForbidden);
}

Result<Caller> by_token(store::Store& store, std::string_view text) {
  const std::string id =
      clean_text(text.substr(std::min(kTokenPrefix.size(), text.size()), 2 * kIdBytes));
  TRY_ASSIGN(const auto token, store::find_token(store.database(), id));
  // What the time of this comparison could give away is a hash.
  if (!token || token->hash != net::sha256(text) || !parse_role(token->role)) {
    return unproven("the token is not known here");
  }
  if (token->revoked || (token->expires && token->expires <= current_time())) {
    return unproven(token->revoked ? "the token has been revoked" : "the token has expired");
  }
  return Caller{token->name, *parse_role(token->role), token->accounts, "token " + id,
                token->expires};
}

Result<Caller> by_munge(store::Store& store, const Settings& settings,
                        std::string_view credential) {
  const auto identity = net::munge_identity(std::string(credential), settings.munge_socket);
  if (!identity.ok()) {
    return unproven(identity.error().message);
  }
  if (identity->payload != kUserPayload && identity->payload != kAgentPayload) {
    return unproven("the MUNGE credential was not made for jobfit");
  }
  Caller caller{
      .name = clean_text(user_name(identity->uid).value_or(std::to_string(identity->uid))),
      .proof = "munge"};
  TRY_ASSIGN(const Standing standing, store::standing_of(store.database(), caller.name));
  const bool is_admin = identity->uid == 0 || identity->uid == getuid() || standing.is_admin ||
                        std::ranges::count(settings.serve.admins, caller.name) > 0;
  if (identity->payload == kAgentPayload) {
    caller.role = Role::kAgent;
    return is_admin ? Result<Caller>(caller)
                    : unproven("an agent that does not run as root or an admin needs a token");
  }
  caller.accounts = standing.accounts;
  caller.role = is_admin                  ? Role::kAdmin
                : caller.accounts.empty() ? Role::kUser
                                          : Role::kCoordinator;
  return caller;
}

}  // namespace

Result<Caller> identify(store::Store& store, const Settings& settings, std::string_view header) {
  const std::string_view scheme = take_until(header, ' ');
  if (same_letters(scheme, "Bearer")) {
    return by_token(store, trim(header));
  }
  if (same_letters(scheme, "MUNGE")) {
    return by_munge(store, settings, trim(header));
  }
  return unproven(kHowToProve);
}

Result<std::string> issue_token(store::Store& store, store::Token& token) {
  TRY_ASSIGN(token.id, net::random_hex(kIdBytes));
  TRY_ASSIGN(const std::string secret, net::random_hex(kSecretBytes));
  std::string text = fmt::format("{}{}_{}", kTokenPrefix, token.id, secret);
  token.hash = net::sha256(text);
  TRY(store::add_token(store.database(), token));
  return text;
}

Status audit(store::Store& store, const Caller& caller, const net::Request& request,
             std::string_view action, std::string_view detail, int status) {
  return store::append_audit(store.database(),
                             {.at = current_time(),
                              .actor = caller.name,
                              .role = std::string(name_of(caller.role)),
                              .proof = caller.proof,
                              .peer = request.peer,
                              .action = clean_text(action.substr(0, kLongestAuditText)),
                              .detail = clean_text(detail.substr(0, kLongestAuditText)),
                              .status = status});
}

std::optional<Role> parse_role(std::string_view name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  return found == kRoleNames.end() ? std::nullopt
                                   : std::optional(static_cast<Role>(found - kRoleNames.begin()));
}

std::string_view name_of(Role role) {
  return kRoleNames[static_cast<size_t>(role)];
}

}  // namespace jobfit::service
