#pragma once

#include "service/call.h"

// How a browser logs in: a person asks for a code, and the browser trades it for a cookie.
namespace jobfit::service {

constexpr std::string_view kSessionPath = "/api/v1/session";

/// The dashboard's link for a code. It is in the fragment, which a browser sends to no server.
std::string login_link(std::string_view base, std::string_view code);

// POST /api/v1/logins and DELETE /api/v1/session.
Result<net::Response> login_route(const Call& call);
Result<net::Response> logout_route(const Call& call);

/// Whether the code in a request to POST /api/v1/session is good; if not, the cause is kForbidden.
/// It only reads, so that a stranger's guesses take no lock.
Status check_code(store::Store& store, const Settings& settings, const net::Request& request);
/// Uses that code up. Call it within a write transaction, so that only one use succeeds.
Result<net::Response> start_session(store::Store& store, const Settings& settings,
                                    const net::Request& request);

/// The value of this server's cookie, or empty.
std::string_view session_cookie(const Settings& settings, const net::Request& request);
/// Whose session that is, with the role that they have now. If nobody's, the cause is kForbidden.
Result<Caller> session_caller(store::Store& store, const Settings& settings,
                              std::string_view cookie);

}  // namespace jobfit::service
