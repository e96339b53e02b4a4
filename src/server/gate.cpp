#include "server/gate.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "net/digest.h"
#include "service/identity.h"
#include "service/logins.h"

namespace jobfit::server {
namespace {

using service::Caller;
using service::header_of;

constexpr std::string_view kSecretHeader = "jobfit-proxy-secret";
constexpr size_t kShortestSecret = 32;

Result<std::string> read_secret(const std::string& path) {
  using std::filesystem::perms;
  TRY_ASSIGN(const std::string text, read_file(path, kKiB));
  std::error_code ignored;
  if ((std::filesystem::status(path, ignored).permissions() &
       (perms::group_all | perms::others_all)) != perms::none) {
    return misuse("others may read or change {0}: run chmod 600 {0}", printable(shell_word(path)));
  }
  const std::string_view secret = trim(text);
  if (secret.size() < kShortestSecret ||
      std::ranges::any_of(secret, [](char c) { return c <= ' ' || c > '~'; })) {
    return misuse("{} must hold one word of at least {} characters, as from openssl rand -hex 32",
                  printable(path), kShortestSecret);
  }
  return std::string(secret);
}

}  // namespace

Result<Gate> Gate::open(const service::Settings& settings) {
  Gate gate(settings);
  if (const std::string& path = settings.serve.proxy_secret_file; !path.empty()) {
    TRY_ASSIGN(gate.proxy_secret_, read_secret(path).within("serve.proxy_secret_file"));
    for (const char c : settings.serve.proxy_user_header) {
      gate.user_header_ += is_letter(c) ? static_cast<char>(to_upper(c) - 'A' + 'a') : c;
    }
  }
  return gate;
}

Gate::Proof Gate::proof_in(const net::Request& request) const {
  std::string_view value = header_of(request, "authorization");
  const std::string_view scheme = take_until(value, ' ');
  if (same_letters(scheme, "MUNGE")) {
    return Proof::kMunge;
  }
  // A proxy passes on the Authorization that was meant for it: a password, or a token of its own.
  const bool is_bearer = same_letters(scheme, "Bearer");
  const bool is_ours = is_bearer && trim(value).starts_with(service::kTokenPrefix);
  if (!is_ours && request.headers.contains(kSecretHeader) &&
      !header_of(request, user_header_).empty()) {
    return Proof::kProxy;
  }
  if (is_bearer) {
    return Proof::kToken;
  }
  return service::session_cookie(settings_, request).empty() ? Proof::kNone : Proof::kCookie;
}

Result<Caller> Gate::by_proxy(store::Store& store, const net::Request& request) const {
  if (proxy_secret_.empty() ||
      !net::same_secret(header_of(request, kSecretHeader), proxy_secret_)) {
    return service::unproven("the proxy's secret is not the one in serve.proxy_secret_file");
  }
  // A header that came twice has a comma, so a client cannot add its own to the proxy's.
  const std::string name = clean_text(header_of(request, user_header_));
  if (!service::is_name(name)) {
    return service::unproven(fmt::format("the proxy's {} is not a user's name", quote(name)));
  }
  return service::identify_again(store, settings_, name, service::kProxyProof);
}

Result<Caller> Gate::identify(store::Store& store, const net::Request& request) const {
  switch (proof_in(request)) {
    case Proof::kProxy:
      return by_proxy(store, request);
    case Proof::kCookie:
      return service::session_caller(store, settings_, service::session_cookie(settings_, request));
    default:
      return service::identify(store, settings_, header_of(request, "authorization"));
  }
}

Status check_same_origin(const net::Request& request) {
  const auto site = request.headers.find("sec-fetch-site");
  if (site != request.headers.end() && site->second != "same-origin" && site->second != "none") {
    return fail("the request came from another site's page").because(Cause::kForbidden);
  }
  // No other origin can add a header without leave by CORS, which is never given.
  if (request.method != "GET" && request.method != "HEAD" &&
      header_of(request, "jobfit-request") != "1") {
    return fail("a browser's {} needs the header Jobfit-Request: 1", printable(request.method))
        .because(Cause::kForbidden);
  }
  return {};
}

}  // namespace jobfit::server
