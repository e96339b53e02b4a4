#include "server/front.h"

#include "base/text.h"
#include "formats/prometheus.h"
#include "net/digest.h"
#include "net/url.h"
#include "server/event_stream.h"
#include "server/openapi.h"
#include "server/page.h"
#include "service/gpus.h"
#include "service/identity.h"
#include "service/logins.h"
#include "store/audit.h"
#include "store/schema.h"

namespace jobfit::server {
namespace {

using service::Caller;
using service::error_response;
using service::Match;
using service::Route;
using store::Store;
using Proof = Gate::Proof;
using Work = Route::Work;

enum LaneOf : size_t { kQuickLane, kHeavyLane, kIngestLane };
constexpr std::string_view kHealth = "/healthz";
constexpr std::chrono::minutes kPollLogged(10);
constexpr std::chrono::minutes kFailedLoginLogged(1);

bool is_page(const net::Request& request) {
  return request.path == "/" && (request.method == "GET" || request.method == "HEAD");
}

bool is_login(const net::Request& request) {
  return request.path == service::kSessionPath && request.method == "POST";
}

/// What an open dashboard asks again and again.
bool is_poll(const Caller& caller, const net::Request& request) {
  const std::string& path = request.path;
  return service::is_browser(caller) && request.method == "GET" &&
         (path == "/api/v1/me" || path == "/api/v1/nodes" || path.starts_with("/api/v1/nodes/"));
}

/// Decoded, like a request's.
std::string path_of(const std::string& url) {
  const auto parsed = net::parse_url(url);
  net::Request request;
  return parsed.ok() && net::decode_target(parsed->prefix, request).ok() ? request.path : "";
}

/// For a failure to find out who is asking. It says nothing of the store to a stranger.
net::Response unidentified(const Error& error) {
  return error.cause == Cause::kForbidden ? error_response(401, error.message)
         : error.wrong_usage              ? error_response(error)
                                          : error_response(503, "the store cannot be read");
}

Status audit_request(Store& store, const Caller& caller, const net::Request& request, int status) {
  std::vector<std::string> parameters;
  for (const auto& [name, value] : request.query) {
    parameters.push_back(fmt::format("{}={}", name, shell_word(value)));
  }
  return service::audit(store, caller, request, request.method + ' ' + request.path,
                        join(parameters, " "), status);
}

/// Agents' samples and a monitor's scrapes would drown the rest, and disclose nobody's jobs.
bool is_routine(const Route& route) {
  return route.work == Work::kIngest || route.path == "/metrics";
}

}  // namespace

Front::Front(const service::Settings& settings, Gate gate, Store for_writes, Tally& tally,
             std::function<net::ServerCounts()> counts)
    : settings_(settings),
      gate_(std::move(gate)),
      prefix_(path_of(settings.serve.public_url)),
      tally_(tally),
      counts_(std::move(counts)),
      pool_(settings),
      rate_limit_(settings.serve.requests_per_s),
      writer_(std::move(for_writes)) {}

std::vector<net::Lane> Front::lanes() {
  // Ingest's threads only wait for the writer: their number is the most pushes to a transaction.
  return {{.threads = 8, .most_waiting = 256},
          {.threads = 2, .most_waiting = 32},
          {.threads = 32, .most_waiting = 2048}};
}

std::optional<net::Request> Front::without_prefix(const net::Request& request) const {
  // A prefix such as /api also begins the paths that a proxy has stripped.
  if (prefix_.empty() || !request.path.starts_with(prefix_ + '/') ||
      service::find_route(request).ok()) {
    return std::nullopt;
  }
  net::Request inner = request;
  inner.path.erase(0, prefix_.size());
  return inner;
}

std::optional<net::Response> Front::turn_away(const net::Request& head) {
  if (head.path == kHealth || is_page(head)) {
    return std::nullopt;
  }
  if (head.path == prefix_ && !service::find_route(head).ok()) {
    // The page's own requests are relative to its folder.
    return net::Response{.status = 307,
                         .content_type = "",
                         .headers = {{"location", net::encode_target(prefix_ + '/', {})}}};
  }
  const Proof proof = gate_.proof_in(head);
  if (is_login(head) || proof == Proof::kProxy || proof == Proof::kCookie) {
    const Status status = check_same_origin(head);
    return status.ok() ? std::nullopt : std::optional(error_response(status.error()));
  }
  return proof == Proof::kNone ? std::optional(error_response(401, service::kHowToProve))
                               : std::nullopt;
}

std::optional<net::Response> Front::screen(const net::Request& whole, size_t& lane) {
  const auto inner = without_prefix(whole);
  const net::Request& head = inner ? *inner : whole;
  if (auto answer = turn_away(head)) {
    tally_.count_request("", "", answer->status, 0);
    return answer;
  }
  const auto match = service::find_route(head);
  const Work work = match.ok() ? match->route->work : Work::kQuick;
  lane = work == Work::kIngest                              ? kIngestLane
         : work == Work::kHeavy || work == Work::kLongWrite ? kHeavyLane
                                                            : kQuickLane;
  return std::nullopt;
}

net::Response Front::health() {
  // It says nothing of the cause, as anyone may ask.
  const auto probe = [](Store& store) -> Result<int64_t> {
    // A later release may have migrated it since it was opened.
    TRY(store::schema_version(store.database()));
    return store.job_count();
  };
  return pool_.lend(probe).ok() ? service::json_response("{\"version\": 1, \"status\": \"ok\"}\n")
                                : error_response(503, "the store cannot be read");
}

Result<net::Response> Front::serve_own(const Route& route, const net::Request& request) {
  if (route.path == "/metrics") {
    const auto jobs = pool_.lend([](Store& store) { return store.job_count(); });
    const auto gpus =
        pool_.lend([](Store& store) { return service::gpu_metrics(store, current_time()); });
    return net::Response{
        .content_type = std::string(formats::kPrometheusContentType),
        .body = tally_.metrics(counts_(), jobs.ok() ? std::optional(*jobs) : std::nullopt) +
                (gpus.ok() ? *gpus : "")};
  }
  if (route.path.ends_with("/stream")) {
    // A MUNGE credential cannot be checked twice. Any other proof may end meanwhile.
    const bool can_end = gate_.proof_in(request) != Proof::kMunge;
    return event_stream(pool_, request, [this, &route, request, can_end](Store& store) -> Status {
      if (!can_end) {
        return {};
      }
      TRY_ASSIGN(const Caller caller, gate_.identify(store, request));
      return service::check_request(route, caller, request);
    });
  }
  return net::Response{.content_type = "application/yaml", .body = std::string(openapi_text())};
}

Result<net::Response> Front::run(const Match& match, const Caller& caller,
                                 const net::Request& request) {
  const Route& route = *match.route;
  TRY(service::check_request(route, caller, request));
  const auto answer = [&](Store& store) {
    return service::answer(match, store, settings_, caller, request);
  };
  // Nothing is shown, and nothing changes, without its entry in the log.
  net::Response response;
  if (!route.needs_transaction()) {
    TRY_ASSIGN(response,
               route.work == Work::kServer ? serve_own(route, request) : pool_.lend(answer));
    TRY(is_routine(route) ? Status() : log(caller, request, response.status));
    return response;
  }
  TRY(writer_.write([&](Store& store) -> Status {
    TRY_ASSIGN(response, answer(store));
    return is_routine(route) ? Status() : audit_request(store, caller, request, response.status);
  }));
  return response;
}

Status Front::log(const Caller& caller, const net::Request& request, int status) {
  const auto write = [&] {
    return writer_.write(
        [&](Store& store) { return audit_request(store, caller, request, status); });
  };
  if (!is_poll(caller, request)) {
    return write();
  }
  const std::string key = net::sha256(
      fmt::format("{},{},{},{},{},{}", caller.name, service::name_of(caller.role), caller.proof,
                  request.peer, status, net::encode_target(request.path, request.query)));
  if (!logged_.has(key)) {
    TRY(write());
    logged_.add(key, kPollLogged);
  }
  return {};
}

net::Response Front::log_in(const Route& route, const net::Request& request) {
  net::Response response;
  Status status = service::check_request(route, Caller(), request);
  if (status.ok()) {
    status =
        pool_.lend([&](Store& store) { return service::check_code(store, settings_, request); });
  }
  if (status.ok()) {
    status = writer_.write([&](Store& store) -> Status {
      TRY_ASSIGN(response, service::start_session(store, settings_, request));
      return {};
    });
  }
  if (status.ok()) {
    return response;
  }
  // Anyone can fail as often as they like, and the log is kept for good.
  const std::string action = "session.refused";
  if (status.error().cause == Cause::kForbidden && !logged_.has(action)) {
    std::ignore = writer_.write([&](Store& store) {
      if (logged_.has(action)) {
        return Status();
      }
      logged_.add(action, kFailedLoginLogged);
      return store::append_audit(store.database(), {.at = current_time(),
                                                    .actor = "-",
                                                    .role = "-",
                                                    .proof = "-",
                                                    .peer = request.peer,
                                                    .action = action,
                                                    .detail = status.error().message,
                                                    .status = 401});
    });
  }
  return unidentified(status.error());
}

net::Response Front::respond(const net::Request& request, const Result<Match>& match) {
  if (is_page(request)) {
    return page_response(request);
  }
  if (is_login(request)) {
    return log_in(*match->route, request);
  }
  const auto caller = pool_.lend([&](Store& store) { return gate_.identify(store, request); });
  if (!caller.ok()) {
    return unidentified(caller.error());
  }
  // Thousands of agents may share a token. Their lane bounds them.
  const bool pushes =
      match.ok() && match->route->work == Work::kIngest && caller->role == service::Role::kAgent;
  if (!pushes && !rate_limit_.admit(caller->name)) {
    return error_response(429, fmt::format("the limit is {} a second",
                                           count_of(settings_.serve.requests_per_s, "request")));
  }
  if (!match.ok()) {
    return error_response(match.error());
  }
  auto response = run(*match, *caller, request);
  if (response.ok()) {
    return *std::move(response);
  }
  net::Response refusal = error_response(response.error());
  if (refusal.status == 403 || refusal.status == 404) {
    std::ignore = log(*caller, request, refusal.status);
  }
  return refusal;
}

net::Response Front::handle(const net::Request& whole) {
  const auto inner = without_prefix(whole);
  const net::Request& request = inner ? *inner : whole;
  if (request.path == kHealth) {
    return health();
  }
  const auto began = std::chrono::steady_clock::now();
  const auto match = service::find_route(request);
  net::Response response = respond(request, match);
  response.headers.insert({{"cache-control", "no-store"}, {"x-content-type-options", "nosniff"}});
  tally_.count_request(
      match.ok() ? match->route->method : "", match.ok() ? match->route->path : "", response.status,
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  return response;
}

}  // namespace jobfit::server
