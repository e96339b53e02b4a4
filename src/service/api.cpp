#include "service/api.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/names.h"
#include "service/causes.h"
#include "service/digest.h"
#include "service/emit.h"
#include "service/events.h"
#include "service/findings.h"
#include "service/gpus.h"
#include "service/identity.h"
#include "service/json.h"
#include "service/logins.h"
#include "service/parameters.h"
#include "service/phases.h"
#include "service/profiles.h"
#include "service/routes.h"
#include "service/series.h"
#include "service/split.h"
#include "service/views.h"

namespace jobfit::service {
namespace {

using enum Route::Work;
using script::listed;

constexpr std::string_view kPeople = "user coordinator admin";
constexpr std::string_view kFeeds = "admin feed";
constexpr std::string_view kAll = "user coordinator admin agent feed";

/// The first that matches is taken.
constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/api/v1/jobs", kPeople, "FILTER PRICES sort order fold limit cursor", kHeavy,
     jobs_route},
    {"GET", "/api/v1/jobs/{id}/series", kPeople, "cluster submit node points from until", kHeavy,
     series_route},
    {"GET", "/api/v1/jobs/{id}/findings", kPeople, "cluster submit PRICES risk", kHeavy,
     findings_route},
    {"GET", "/api/v1/jobs/{id}/phases", kPeople, "cluster submit", kHeavy, phases_route},
    {"POST", "/api/v1/jobs/{id}/split", kPeople, "cluster PRICES", kHeavy, split_route},
    {"GET", "/api/v1/jobs/{id}/gpu_flags", kPeople, "cluster", kHeavy, gpu_flags_route},
    {"PUT", "/api/v1/jobs/{id}/cause", kPeople, "cluster", kLongWrite, put_cause_route},
    {"PUT", "/api/v1/jobs/{id}/profiles", kPeople, "", kWrite, put_profile_route},
    {"GET", "/api/v1/jobs/{id}/profiles", kPeople, "cluster submit rank hangs", kHeavy,
     profiles_route},
    {"GET", "/api/v1/jobs/{id}/profiles/flame", kPeople, "cluster submit profile from until",
     kHeavy, flame_route},
    {"GET", "/api/v1/jobs/{id}/profiles/data", kPeople, "cluster submit profile", kHeavy,
     profile_data_route},
    {"GET", "/api/v1/jobs/{id}", kPeople, "cluster PRICES", kQuick, job_route},
    {"GET", "/api/v1/export", kPeople, "FILTER limit cursor", kHeavy, export_route},
    {"GET", "/api/v1/report", kPeople, "FILTER PRICES by top limit risk timezone", kHeavy,
     report_route},
    {"GET", "/api/v1/usage", kPeople, "FILTER points timezone", kHeavy, usage_route},
    {"GET", "/api/v1/model", kPeople, "PRICES timezone", kHeavy, model_route},
    {"GET", "/api/v1/nodes", "user coordinator admin feed", "cluster", kHeavy, nodes_route},
    {"GET", "/api/v1/nodes/{id}", "user coordinator admin feed", "cluster", kHeavy, node_route},
    {"GET", "/api/v1/digest", kPeople, "FILTER PRICES risk min_cost", kHeavy, digest_route},
    {"POST", "/api/v1/digest/claims", "admin", "", kWrite, claim_route},
    {"DELETE", "/api/v1/digest/claims/{id}", "admin", "", kWrite, release_route},
    {"POST", "/api/v1/advice", kPeople, "user risk details", kQuick, advice_route},
    {"GET", "/api/v1/engines/nextflow", kPeople, "FILTER risk queue qos slurm_account", kHeavy,
     nextflow_route},
    {"GET", "/api/v1/engines/snakemake", kPeople, "FILTER risk queue qos slurm_account grow",
     kHeavy, snakemake_route},
    {"GET", "/api/v1/engines/dask", kPeople,
     "FILTER risk queue qos slurm_account cores processes memory walltime gpus max_jobs", kHeavy,
     dask_route},
    {"PUT", "/api/v1/submissions/{id}", kPeople, "", kWrite, put_submission_route},
    {"DELETE", "/api/v1/submissions/{id}", kPeople, "", kWrite, delete_submission_route},
    {"GET", "/api/v1/site", "user coordinator admin feed", "user format", kQuick, site_route},
    {"GET", "/api/v1/sync", kFeeds, "", kQuick, sync_route},
    {"POST", "/api/v1/train", "admin", "if_due", kLongWrite, train_route},
    {"POST", "/api/v1/series", "agent", "", kIngest, ingest_route},
    {"GET", "/api/v1/events", kFeeds, "after limit", kQuick, events_route},
    {"GET", "/api/v1/events/stream", kFeeds, "after", kServer},
    {"GET", "/api/v1/snapshot", kFeeds, "", kQuick, snapshot_route},
    {"GET", "/api/v1/gpus", kFeeds, "cluster node flagged since", kHeavy, gpus_route},
    {"GET", "/api/v1/me", kAll, "", kQuick, me_route},
    {"POST", "/api/v1/logins", kPeople, "", kWrite, login_route},
    {"POST", "/api/v1/session", kAll, "", kServer},
    {"DELETE", "/api/v1/session", kPeople, "", kWrite, logout_route},
    {"GET", "/api/v1/tokens", kPeople, "", kQuick, tokens_route},
    {"POST", "/api/v1/tokens", kPeople, "", kWrite, create_token_route},
    {"DELETE", "/api/v1/tokens/{id}", kPeople, "", kWrite, revoke_token_route},
    {"GET", "/api/v1/audit", "admin", "after before last actor limit", kHeavy, audit_route},
    {"GET", "/api/v1/audit/verification", "admin", "expect", kHeavy, verify_audit_route},
    {"GET", "/api/v1/openapi.yaml", kAll, "", kServer},
    {"GET", "/metrics", kFeeds, "", kServer},
});

bool takes(const Route& route, std::string_view parameter) {
  return (listed(route.parameters, "FILTER") && listed(kFilterParameters, parameter)) ||
         (listed(route.parameters, "PRICES") && listed(kPriceParameters, parameter)) ||
         (listed(route.parameters, parameter) && parameter != "FILTER" && parameter != "PRICES");
}

std::optional<std::string_view> id_in(std::string_view path, std::string_view pattern) {
  const size_t mark = pattern.find('{');
  if (mark == std::string_view::npos) {
    return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
  }
  const std::string_view tail = pattern.substr(pattern.find('}') + 1);
  if (path.size() <= mark + tail.size() || !path.starts_with(pattern.substr(0, mark)) ||
      !path.ends_with(tail)) {
    return std::nullopt;
  }
  return path.substr(mark, path.size() - mark - tail.size());
}

}  // namespace

bool Route::admits(Role role) const {
  return listed(roles, name_of(role));
}

Result<Match> find_route(const net::Request& request) {
  const std::string_view method =
      request.method == "HEAD" ? std::string_view("GET") : request.method;
  for (const Route& route : kRoutes) {
    if (const auto id = id_in(request.path, route.path); id && route.method == method) {
      return Match{&route, clean_text(*id)};
    }
  }
  return fail("there is no route {} {}; /api/v1/openapi.yaml lists them", printable(method),
              quote(request.path))
      .because(Cause::kNotFound);
}

Status check_request(const Route& route, const Caller& caller, const net::Request& request) {
  if (!route.admits(caller.role)) {
    return fail("{} {} is not for the role {}", route.method, route.path, name_of(caller.role))
        .because(Cause::kForbidden);
  }
  for (const auto& [name, value] : request.query) {
    if (!takes(route, name)) {
      return misuse("{} has no parameter {}", route.path, quote(name));
    }
  }
  return {};
}

Result<net::Response> answer(const Match& match, store::Store& store, const Settings& settings,
                             const Caller& caller, const net::Request& request) {
  if (match.route->handler == nullptr) {
    return fail("only a server answers {}", match.route->path).because(Cause::kNotFound);
  }
  TRY_ASSIGN(const Settings own, with_overrides(settings, request.query));
  return match.route->handler({store, own, caller, request, match.id});
}

net::Response error_response(int status, std::string_view message) {
  net::Response response{.status = status, .body = finish({{"error", message}})};
  if (status == 429 || status == 503) {
    response.headers["retry-after"] = status == 429 ? "1" : "5";
  } else if (status == 401) {
    response.headers["www-authenticate"] = "Bearer, MUNGE";
  }
  return response;
}

net::Response error_response(const Error& error) {
  constexpr std::array kStatuses = {500, 404, 403, 503, 503};
  return error_response(error.wrong_usage ? 400 : kStatuses[static_cast<size_t>(error.cause)],
                        error.message);
}

Error error_in(const net::Response& response) {
  const int status = response.status;
  const Json body = Json::parse(response.body, nullptr, false);
  const std::string said = body.is_object() ? text_at(body, "error") : "";
  Error error{
      said.empty() ? fmt::format("the server answered with status {}", status) : printable(said),
      status == 400};
  if (status == 401) {
    error = error.within("the server does not know who you are");
  }
  return error.because(status == 404 || status == 410   ? Cause::kNotFound
                       : status == 401 || status == 403 ? Cause::kForbidden
                       : status == 429 || status == 503 ? Cause::kBusy
                                                        : Cause::kOther);
}

}  // namespace jobfit::service
