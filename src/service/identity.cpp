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

constexpr std::string_view kTokenProof = "token ";
/// A token's secret is 256 random bits, so a fast hash is enough.
constexpr size_t kIdBytes = 6;
constexpr size_t kSecretBytes = 32;
constexpr size_t kLongestAuditText = 2000;

Result<Caller> caller_with(const std::optional<store::Token>& token) {
  if (!token || !parse_role(token->role)) {
    return unproven("the token is not known here");
  }
  if (token->revoked || (token->expires && token->expires <= current_time())) {
    return unproven(token->revoked ? "the token has been revoked" : "the token has expired");
  }
  return Caller{token->name, *parse_role(token->role), token->accounts,
                std::string(kTokenProof) + token->id, token->expires};
}

std::string name_of_uid(unsigned uid) {
  return clean_text(user_name(uid).value_or(std::to_string(uid)));
}

/// A user of the cluster, with the role that Slurm and the settings give them.
Result<Caller> cluster_user(store::Store& store, const Settings& settings, const std::string& name,
                            std::string_view proof) {
  static const std::array kOwners = {name_of_uid(0), name_of_uid(getuid())};
  TRY_ASSIGN(const Standing standing, store::standing_of(store.database(), name));
  const bool is_admin = standing.is_admin || std::ranges::count(kOwners, name) > 0 ||
                        std::ranges::count(settings.serve.admins, name) > 0;
  const Role role = is_admin                    ? Role::kAdmin
                    : standing.accounts.empty() ? Role::kUser
                                                : Role::kCoordinator;
  return Caller{name, role, standing.accounts, std::string(proof)};
}

Result<Caller> by_token(store::Store& store, std::string_view text) {
  const std::string id =
      clean_text(text.substr(std::min(kTokenPrefix.size(), text.size()), 2 * kIdBytes));
  TRY_ASSIGN(const auto token, store::find_token(store.database(), id));
  // What the time of this comparison could give away is a hash.
  return caller_with(token && token->hash == net::sha256(text) ? token : std::nullopt);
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
  TRY_ASSIGN(Caller caller, cluster_user(store, settings, name_of_uid(identity->uid), "munge"));
  if (identity->uid == 0 || identity->uid == getuid()) {
    caller.role = Role::kAdmin;
  }
  if (identity->payload == kUserPayload) {
    return caller;
  }
  if (caller.role != Role::kAdmin) {
    return unproven("an agent that does not run as root or an admin needs a token");
  }
  return Caller{.name = caller.name, .role = Role::kAgent, .proof = caller.proof};
}

}  // namespace

std::string_view header_of(const net::Request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view() : found->second;
}

Error unproven(std::string_view why) {
  return fail("{}", why).because(Cause::kForbidden);
}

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

Result<Caller> identify_again(store::Store& store, const Settings& settings,
                              const std::string& name, std::string_view proof) {
  if (proof.starts_with(kTokenProof)) {
    TRY_ASSIGN(const auto token,
               store::find_token(store.database(), proof.substr(kTokenProof.size())));
    return caller_with(token);
  }
  if (proof == kLocalProof) {
    return Caller{.name = name, .role = Role::kAdmin, .proof = std::string(proof)};
  }
  return cluster_user(store, settings, name, proof);
}

bool is_browser(const Caller& caller) {
  return caller.proof == kSessionProof || caller.proof == kProxyProof;
}

bool is_name(const std::string& name) {
  return !name.empty() && name.find(',') == std::string::npos && name == printable(name);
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
