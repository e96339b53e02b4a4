#include "server/front.h"

#include "base/text.h"
#include "formats/prometheus.h"
#include "server/event_stream.h"
#include "server/openapi.h"
#include "service/gpus.h"
#include "service/identity.h"

namespace jobfit::server {
namespace {

using service::Caller;
using service::error_response;
using service::Match;
using service::Route;
using store::Store;
using Work = Route::Work;

enum LaneOf : size_t { kQuickLane, kHeavyLane, kIngestLane };
constexpr std::string_view kHealth = "/healthz";

std::string_view authorization(const net::Request& request) {
  const auto found = request.headers.find("authorization");
  return found == request.headers.end() ? std::string_view() : found->second;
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

Front::Front(const service::Settings& settings, Store for_writes, Tally& tally,
             std::function<net::ServerCounts()> counts)
    : settings_(settings),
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

std::optional<net::Response> Front::screen(const net::Request& head, size_t& lane) {
  if (head.path != kHealth && authorization(head).empty()) {
    tally_.count_request("", "", 401, 0);
    return error_response(401, service::kHowToProve);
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
  return pool_.lend([](Store& store) { return store.job_count(); }).ok()
             ? service::json_response("{\"version\": 1, \"status\": \"ok\"}\n")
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
    return event_stream(pool_, settings_, request);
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
  net::Response response;
  if (!route.needs_transaction()) {
    TRY_ASSIGN(response,
               route.work == Work::kServer ? serve_own(route, request) : pool_.lend(answer));
    if (is_routine(route)) {
      return response;
    }
  }
  // Nothing is shown, and nothing changes, without its entry in the log.
  TRY(writer_.write([&](Store& store) -> Status {
    if (route.needs_transaction()) {
      TRY_ASSIGN(response, answer(store));
    }
    return is_routine(route) ? Status() : audit_request(store, caller, request, response.status);
  }));
  return response;
}

net::Response Front::respond(const net::Request& request, const Result<Match>& match) {
  const auto caller = pool_.lend(
      [&](Store& store) { return service::identify(store, settings_, authorization(request)); });
  if (!caller.ok()) {
    return caller.error().cause == Cause::kForbidden
               ? error_response(401, caller.error().message)
               : error_response(503, "the store cannot be read");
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
    std::ignore = writer_.write(
        [&](Store& store) { return audit_request(store, *caller, request, refusal.status); });
  }
  return refusal;
}

net::Response Front::handle(const net::Request& request) {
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
