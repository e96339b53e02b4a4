#pragma once

#include "service/call.h"
#include "store/identities.h"

namespace jobfit::service {

/// What a MUNGE credential must carry, so that one made for another service is of no use here.
constexpr std::string_view kUserPayload = "jobfit";
constexpr std::string_view kAgentPayload = "jobfit agent";

constexpr std::string_view kHowToProve =
    "say who you are, with Authorization: Bearer TOKEN or MUNGE CREDENTIAL";

/// Who sent this Authorization header. If it proves nothing, the cause is kForbidden.
Result<Caller> identify(store::Store& store, const Settings& settings, std::string_view header);

/// Fills in the token's id and hash, stores it, and returns its text, which cannot be had again.
Result<std::string> issue_token(store::Store& store, store::Token& token);

/// Adds to the audit log, within the caller's write transaction.
Status audit(store::Store& store, const Caller& caller, const net::Request& request,
             std::string_view action, std::string_view detail, int status = 200);

std::optional<Role> parse_role(std::string_view name);
std::string_view name_of(Role role);

}  // namespace jobfit::service
