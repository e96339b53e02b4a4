#include "service/fetch.h"

#include "base/text.h"

namespace jobfit::service {

Result<Json> fetch(Api& api, std::string path, net::Query query) {
  TRY_ASSIGN(const std::string answer, api.get(std::move(path), std::move(query)));
  return parse_document(answer);
}

std::string job_path(std::string_view id, std::string_view part) {
  return fmt::format("/api/v1/jobs/{}/{}", id, part);
}

net::Query place_of(const Job& job) {
  return job.cluster.empty() ? net::Query() : net::Query{{"cluster", job.cluster}};
}

Result<Json> fetch_job(Api& api, std::string_view id, net::Query query) {
  id.remove_suffix(id.ends_with("_*") ? 2 : 0);
  TRY_ASSIGN(Json document, fetch(api, fmt::format("/api/v1/jobs/{}", id), std::move(query)));
  if (const Json& entries = member(document, "jobs"); !entries.is_array() || entries.empty()) {
    return fail("the answer has no job {}", quote(id));
  }
  return document;
}

}  // namespace jobfit::service
