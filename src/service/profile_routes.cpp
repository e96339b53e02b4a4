#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/profile_codec.h"
#include "insight/thresholds.h"
#include "service/job_series.h"
#include "service/json.h"
#include "service/profiles.h"
#include "store/profiles.h"

namespace jobfit::service {
namespace {

/// Stacks name files and functions, which a coordinator has no call to see.
Status check_owner(const Job& job, const Caller& caller) {
  if (caller.role != Role::kAdmin && job.request.user != caller.name) {
    return fail("the profiles of job {} are for its owner alone", printable(job.id))
        .because(Cause::kForbidden);
  }
  return {};
}

struct Found {
  store::Store& store;
  store::StoredJob attempt;
  std::vector<Profile> heads;

  [[nodiscard]] Result<Profile> load(const Profile& head) const {
    TRY_ASSIGN(const std::string packed,
               store::packed_profile(store.database(), attempt.row, head.stream.id));
    return formats::decode_profile(packed);
  }
};

Result<Found> find_profiles(const Call& call) {
  TRY_ASSIGN(store::StoredJob attempt, find_attempt(call));
  TRY(check_owner(attempt.job, call.caller));
  TRY_ASSIGN(auto heads, store::profile_heads(call.store.database(), attempt.row));
  return Found{call.store, std::move(attempt), std::move(heads)};
}

/// A stretch may be shorter than a second.
Result<Instant> instant_of(const Call& call, std::string_view name, double otherwise) {
  const auto given = call.value(name);
  const double seconds = given ? parse_real(*given).value_or(-1) : otherwise;
  if (seconds < 0 || seconds > amount(kMaxSeconds)) {
    return misuse("{}: {} is not a time in Unix seconds", name, quote(given.value_or("")));
  }
  return Instant(Millis(std::llround(seconds * 1000)));
}

/// The one that the parameter `profile` names, or else the first.
Result<const Profile*> chosen(const Call& call, const Found& found) {
  const auto id = call.value("profile");
  for (const Profile& head : found.heads) {
    if (!id || id == profile_id(head)) {
      return &head;
    }
  }
  return fail("job {} has no such profile", quote(call.id)).because(Cause::kNotFound);
}

}  // namespace

Result<bool> put_profile(store::Store& store, const Profile& profile, const Caller* caller) {
  TRY_ASSIGN(const auto attempt, attempt_of(store, profile.stream));
  const auto audience = caller != nullptr ? caller->audience() : std::nullopt;
  if (!attempt || !JobFilter{.audience = audience}.admits(summarise(attempt->job, ""))) {
    return fail("the store has no job {} that ran then", quote(profile.stream.job_id))
        .because(Cause::kNotFound);
  }
  TRY(caller != nullptr ? check_owner(attempt->job, *caller) : Status());
  TRY(store::save_profile(store.database(), attempt->row, profile));
  return !is_active(attempt->job.state);
}

Result<net::Response> put_profile_route(const Call& call) {
  TRY_ASSIGN(const Profile profile, formats::decode_profile(call.request.body));
  if (profile.stream.job_id != call.id) {
    return misuse("the profile is of job {}, not {}", quote(profile.stream.job_id), quote(call.id));
  }
  TRY_ASSIGN(const bool ended, put_profile(call.store, profile, &call.caller));
  return json_response(finish({{"job_ended", ended}}));
}

Result<net::Response> profiles_route(const Call& call) {
  TRY_ASSIGN(const bool hangs, call.flag("hangs", false));
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const Found found, find_profiles(call));
  const Job& job = found.attempt.job;
  std::optional<Millis> stillness;
  if (hangs || job.state != State::kCompleted) {
    stillness = to_seconds(hangs ? 0 : insight::thresholds_with(call.settings.thresholds).hang_s);
  }
  TRY_ASSIGN(std::string document, profiles_document(
                                       job.id, job.start, found.heads,
                                       [&](const Profile& head) { return found.load(head); },
                                       stillness, call.list("rank")));
  return json_response(std::move(document));
}

Result<net::Response> flame_route(const Call& call) {
  TRY_ASSIGN(const Instant from, instant_of(call, "from", 0));
  TRY_ASSIGN(const Instant until, instant_of(call, "until", amount(kMaxSeconds)));
  if (until < from) {
    return misuse("until must be no earlier than from");
  }
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const Found found, find_profiles(call));
  TRY_ASSIGN(const Profile* head, chosen(call, found));
  TRY_ASSIGN(Profile profile, found.load(*head));
  return json_response(flame_document(std::move(profile), from, until));
}

Result<net::Response> profile_data_route(const Call& call) {
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const Found found, find_profiles(call));
  TRY_ASSIGN(const Profile* head, chosen(call, found));
  TRY_ASSIGN(std::string packed,
             store::packed_profile(call.store.database(), found.attempt.row, head->stream.id));
  return net::Response{.content_type = std::string(formats::kProfileContentType),
                       .body = std::move(packed)};
}

Result<std::string> fetch_profiles(Api& api, std::string_view job, net::Query query,
                                   std::span<const insight::Finding> findings) {
  if (std::ranges::count(findings, "hang", &insight::Finding::id) > 0) {
    query.emplace("hangs", "true");
  }
  auto document = api.get(fmt::format("/api/v1/jobs/{}/profiles", job), std::move(query));
  if (!document.ok()) {
    const Cause cause = document.error().cause;
    return cause == Cause::kNotFound || cause == Cause::kForbidden ? std::string() : document;
  }
  TRY_ASSIGN(const Json parsed, parse_document(*document));
  return member(parsed, "profiles").empty() ? std::string() : document;
}

}  // namespace jobfit::service
