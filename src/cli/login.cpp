#include "cli/login.h"

#include "base/claim.h"
#include "base/text.h"
#include "net/url.h"
#include "server/background.h"
#include "service/logins.h"
#include "store/location.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::text_at;

/// Where a server with these settings is, if one runs on the store.
Result<std::string> own_server(const service::Settings& settings, store::Store& store) {
  const service::ServeSettings& serve = settings.serve;
  TRY_ASSIGN(net::HostPort place, net::parse_host_port(serve.listen));
  if (place.port == 0 && serve.public_url.empty()) {
    return misuse("the server chose its own port: give the one that it printed, with --listen");
  }
  TRY_ASSIGN(const bool is_served, server::is_served(store));
  if (!is_served) {
    return fail(
        "no server is set, and none runs on {}: name your site's with --server or JOBFIT_SERVER, "
        "or run jobfit serve, which prints a link",
        store::shown(settings.db));
  }
  place.host = place.host == "0.0.0.0" || place.host == "::" ? host_name() : place.host;
  return fmt::format("{}://{}", serve.certificate_file.empty() ? "http" : "https", place.text());
}

Status run_login(Invocation& call) {
  TRY_ASSIGN(service::Api api, call.api());
  std::string base = call.settings.server;
  if (store::Store* store = api.local_store()) {
    TRY_ASSIGN(base, own_server(call.settings, *store));
  }
  TRY_ASSIGN(const Json login, ask_for_login(api, base));
  if (call.json()) {
    call.console.print(service::finish(login));
    return {};
  }
  call.console.print(printable(text_at(login, "url")) + '\n');
  const Time expires(Seconds(service::count_at(login, "expires")));
  call.console.note(fmt::format("Open this link in a browser. It works once, until {}.",
                                call.settings.timezone.format(expires)));
  return {};
}

}  // namespace

Result<Json> ask_for_login(service::Api& api, std::string_view base) {
  const auto response = api.send({.method = "POST", .path = "/api/v1/logins"});
  if (!response.ok()) {
    return response.error().cause == Cause::kNotFound
               ? response.error().within("the server is too old to have a dashboard")
               : response.error();
  }
  TRY_ASSIGN(Json login, service::parse_document(response->body));
  if (text_at(login, "url").empty()) {
    login["url"] = service::login_link(base, text_at(login, "code"));
  }
  return login;
}

Command login_command() {
  return {.name = "login",
          .summary = "Print a link that logs your browser in to the dashboard",
          .flags = {{"listen", "HOST:PORT",
                     "With no server set: where your own jobfit serve listens (default "
                     "127.0.0.1:8642)"}},
          .examples = "  jobfit login\n  jobfit login --server https://jobfit.example.org:8642",
          .run = run_login};
}

}  // namespace jobfit::cli
