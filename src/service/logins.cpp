#include "service/logins.h"

#include <algorithm>

#include "base/text.h"
#include "net/digest.h"
#include "service/body.h"
#include "service/identity.h"
#include "service/routes.h"
#include "store/logins.h"

namespace jobfit::service {
namespace {

using store::Login;
using store::Store;

constexpr std::chrono::minutes kCodeLife(5);
/// Random enough for a fast hash, and for guesses to need no limit. A code fits a terminal's line.
constexpr size_t kCodeBytes = 16;
constexpr size_t kCookieBytes = 32;

/// Stores the login under a new secret, which it returns.
Result<std::string> issue(Store& store, Login login) {
  TRY_ASSIGN(std::string secret, net::random_hex(login.is_session ? kCookieBytes : kCodeBytes));
  login.hash = net::sha256(secret);
  TRY(store::add_login(store.database(), login));
  return secret;
}

Time end_of(Seconds life, const Caller& maker) {
  return std::min(current_time() + life, maker.expires.value_or(Time::max()));
}

struct Holder {
  Login login;
  /// Who asked for the code, as they stand now.
  Caller maker;
};

Result<Holder> holder_of(Store& store, const Settings& settings, std::string_view secret,
                         bool is_session) {
  TRY_ASSIGN(auto login, store::find_login(store.database(), net::sha256(secret)));
  if (!login || login->is_session != is_session || login->expires <= current_time()) {
    return unproven(is_session
                        ? "the session has ended: run jobfit login"
                        : "the link has been used or has expired: run jobfit login for another");
  }
  TRY_ASSIGN(Caller maker, identify_again(store, settings, login->name, login->proof));
  return Holder{*std::move(login), std::move(maker)};
}

Result<Holder> holder_of_code(Store& store, const Settings& settings, const net::Request& request) {
  if (request.body.size() > kKiB) {
    return misuse("the body is too long to hold only a code");
  }
  TRY_ASSIGN(BodyReader body, BodyReader::of(request.body));
  std::string code;
  body.read("code", code);
  TRY(body.status());
  return holder_of(store, settings, code, false);
}

/// A browser gives a host's cookies to all of its ports, so each server's has a name of its own.
std::string cookie_name(const Settings& settings, const net::Request& request) {
  const std::string& url = settings.serve.public_url;
  return "jobfit_" + net::sha256(url.empty() ? header_of(request, "host") : url).substr(0, 8);
}

/// With no Path, a browser keeps it for the folder of the request that set it: .../api/v1, under
/// whatever prefix a proxy has.
void set_cookie(const Settings& settings, const net::Request& request, std::string_view value,
                Seconds life, net::Response& response) {
  const bool secure = !settings.serve.certificate_file.empty() ||
                      same_letters(settings.serve.public_url.substr(0, 6), "https:") ||
                      same_letters(header_of(request, "x-forwarded-proto"), "https");
  response.headers["set-cookie"] =
      fmt::format("{}={}; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name(settings, request),
                  value, life.count(), secure ? "; Secure" : "");
}

}  // namespace

std::string login_link(std::string_view base, std::string_view code) {
  return fmt::format("{}/#/login/{}", base.substr(0, base.find_last_not_of('/') + 1), code);
}

Result<net::Response> login_route(const Call& call) {
  const Caller& caller = call.caller;
  if (is_browser(caller)) {
    return fail("a browser cannot ask for a login: run jobfit login").because(Cause::kForbidden);
  }
  const Time expires = end_of(kCodeLife, caller);
  TRY_ASSIGN(const std::string code,
             issue(call.store, {.name = caller.name, .proof = caller.proof, .expires = expires}));
  TRY(audit(call.store, caller, call.request, "login.issued", ""));
  const std::string& base = call.settings.serve.public_url;
  return json_response(finish({{"url", text(base.empty() ? "" : login_link(base, code))},
                               {"code", code},
                               {"expires", figure(amount(expires))}}));
}

Result<net::Response> logout_route(const Call& call) {
  net::Response response = json_response(finish(Json::object()));
  if (call.caller.proof == kSessionProof) {
    TRY(store::remove_login(call.store.database(),
                            net::sha256(session_cookie(call.settings, call.request))));
    TRY(audit(call.store, call.caller, call.request, "session.ended", ""));
    set_cookie(call.settings, call.request, "", Seconds(0), response);
  }
  return response;
}

Status check_code(Store& store, const Settings& settings, const net::Request& request) {
  TRY(holder_of_code(store, settings, request));
  return {};
}

Result<net::Response> start_session(Store& store, const Settings& settings,
                                    const net::Request& request) {
  TRY_ASSIGN(Holder holder, holder_of_code(store, settings, request));
  auto& [login, caller] = holder;
  TRY(store::remove_login(store.database(), login.hash));
  // The browser forgets its earlier cookie, and so could never end that session.
  TRY(store::remove_login(store.database(), net::sha256(session_cookie(settings, request))));
  login.is_session = true;
  login.expires = end_of(std::chrono::hours(settings.serve.session_hours), caller);
  TRY_ASSIGN(const std::string cookie, issue(store, login));
  caller.proof = kSessionProof;
  TRY(audit(store, caller, request, "session.started", "by " + login.proof));
  TRY_ASSIGN(net::Response response, me_route({store, settings, caller, request}));
  set_cookie(settings, request, cookie, login.expires - current_time(), response);
  return response;
}

std::string_view session_cookie(const Settings& settings, const net::Request& request) {
  const std::string name = cookie_name(settings, request);
  for (std::string_view cookie : split(header_of(request, "cookie"), ';')) {
    if (trim(take_until(cookie, '=')) == name) {
      return trim(cookie);
    }
  }
  return {};
}

Result<Caller> session_caller(Store& store, const Settings& settings, std::string_view cookie) {
  TRY_ASSIGN(Holder holder, holder_of(store, settings, cookie, true));
  holder.maker.proof = kSessionProof;
  holder.maker.expires = holder.login.expires;
  return std::move(holder.maker);
}

}  // namespace jobfit::service
