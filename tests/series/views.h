#pragma once

#include <nlohmann/json.hpp>

#include "series/fixture.h"
#include "service/api.h"
#include "service/views.h"

namespace jobfit {

/// Asks the routes behind the dashboard's pages, with no server.
class Views : public Series {
 protected:
  using json = nlohmann::json;

  Result<net::Response> send(const net::Request& request) {
    const service::Match match = must(service::find_route(request));
    TRY(service::check_request(*match.route, caller, request));
    return service::answer(match, store(), settings, caller, request);
  }
  json get(const std::string& path, const net::Query& query = {}) {
    return json::parse(must(send({.path = "/api/v1/" + path, .query = query})).body);
  }
  void add(std::vector<Job> jobs) { store_jobs(store(), std::move(jobs)); }
  static Words each(const json& list, const char* key) {
    Words values;
    for (const json& entry : list) {
      values.push_back(entry[key]);
    }
    return values;
  }
  Words ids(const net::Query& query) { return each(get("jobs", query)["jobs"], "id"); }

  service::Settings settings;
  service::Caller caller{"root", service::Role::kAdmin};
};

}  // namespace jobfit
