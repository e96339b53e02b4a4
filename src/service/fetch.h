#pragma once

#include "service/api_client.h"
#include "service/json.h"

// A client's reading of the API's documents.
namespace jobfit::service {

Result<Json> fetch(Api& api, std::string path, net::Query query = {});

/// "/api/v1/jobs/7/series" for the `part` "series".
std::string job_path(std::string_view id, std::string_view part);
/// The query that tells a job from those of other clusters that have its id.
net::Query place_of(const Job& job);

/// The document of a job, whose "jobs" has at least one entry. "12_*", as `jobs` lists an array,
/// stands for 12.
Result<Json> fetch_job(Api& api, std::string_view id, net::Query query = {});

}  // namespace jobfit::service
