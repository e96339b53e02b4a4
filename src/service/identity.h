#pragma once

#include "service/call.h"
#include "store/identities.h"

namespace jobfit::service {

/// What a MUNGE credential must carry, so that one made for another service is of no use here.
constexpr std::string_view kUserPayload = "jobfit";
constexpr std::string_view kAgentPayload = "jobfit agent";

constexpr std::string_view kHowToProve =
    "say who you are, with Authorization: Bearer TOKEN or MUNGE CREDENTIAL";

/// A token is "jobfit_ID_SECRET".
constexpr std::string_view kTokenPrefix = "jobfit_";

/// Of Caller::proof.
constexpr std::string_view kLocalProof = "local";
constexpr std::string_view kSessionProof = "session";
constexpr std::string_view kProxyProof = "proxy";

/// Empty if there is none. `name` is in lower case.
std::string_view header_of(const net::Request& request, std::string_view name);

/// The error for a proof that fails.
Error unproven(std::string_view why);

/// Who sent this Authorization header. If it proves nothing, the cause is kForbidden.
Result<Caller> identify(store::Store& store, const Settings& settings, std::string_view header);

/// Someone whose proof has been accepted, with the role that they have now. It fails if that was a
/// token that has ended since.
Result<Caller> identify_again(store::Store& store, const Settings& settings,
                              const std::string& name, std::string_view proof);

/// Their browser sends the proof by itself, and they may make no other proof with it.
bool is_browser(const Caller& caller);

/// Of a user or an account: not empty, and with no comma or control character.
bool is_name(const std::string& name);

/// Fills in the token's id and hash, stores it, and returns its text, which cannot be had again.
Result<std::string> issue_token(store::Store& store, store::Token& token);

/// Adds to the audit log, within the caller's write transaction.
Status audit(store::Store& store, const Caller& caller, const net::Request& request,
             std::string_view action, std::string_view detail, int status = 200);

std::optional<Role> parse_role(std::string_view name);
std::string_view name_of(Role role);

}  // namespace jobfit::service
