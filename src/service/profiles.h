#pragma once

#include "insight/finding.h"
#include "job/profile.h"
#include "service/api_client.h"

// Stored profiles, and their documents. Only a job's owner or an admin may put or get them.
namespace jobfit::service {

/// Within a write transaction, and as an admin if there is no caller. True if the job has ended.
/// The cause is kNotFound if the store has no such attempt.
Result<bool> put_profile(store::Store& store, const Profile& profile, const Caller* caller);

// PUT and GET /api/v1/jobs/{id}/profiles, and GET of its /flame and /data.
Result<net::Response> put_profile_route(const Call& call);
Result<net::Response> profiles_route(const Call& call);
Result<net::Response> flame_route(const Call& call);
Result<net::Response> profile_data_route(const Call& call);

/// The most profiles of which a document has the stretches.
constexpr size_t kMostDetailed = 16;

/// Wrong usage, with the ranks that there are, if there are profiles and one of `ranks` has none.
Status check_ranks(std::span<const Profile> heads, std::span<const std::string> ranks);

/// `heads` may lack their slices, and `load` gives one whole. A rank stands out if none has moved
/// for `stillness`. With `ranks`, only those are detailed. Without the job's `start`, the first
/// profile's stands in.
Result<std::string> profiles_document(
    std::string_view job, std::optional<Time> start, std::span<const Profile> heads,
    const std::function<Result<Profile>(const Profile& head)>& load,
    std::optional<Millis> stillness, std::span<const std::string> ranks = {});
/// Of the slices that overlap the time from `from` up to `until`, without idle threads.
std::string flame_document(Profile profile, Instant from, Instant until);
/// As the documents give it.
std::string profile_id(const Profile& head);

/// That document from a store or a server. Empty if the job has no profile that the caller may see.
/// The job's findings tell whether it hangs.
Result<std::string> fetch_profiles(Api& api, std::string_view job, net::Query query,
                                   std::span<const insight::Finding> findings);

}  // namespace jobfit::service
