#include "kube/follower.h"

#include <algorithm>

#include "kube/members.h"

namespace jobfit::kube {
namespace {

constexpr Millis kShortestPause(250);
/// Knocking at a closed port costs the server nothing, and pods may go soon after it is back.
constexpr Millis kLongestWhileAway(2000);
constexpr Millis kLongestPause(30'000);

}  // namespace

Status Follower::take(const Json& pod, bool deleted) {
  if (!is_batch(pod)) {
    return {};
  }
  TRY_ASSIGN(const Lineage lineage, owners_.of(pod));
  auto view = view_of(pod, lineage, deleted);
  return view.ok() ? tell_(*std::move(view)) : tell_(view.error());
}

Status Follower::list() {
  TRY(owners_.list_jobs(api_, name_space_));
  TRY(tell_(Listing{name_space_}));
  TRY_ASSIGN(version_, api_.list(collection_path("v1", name_space_, "pods"),
                                 std::bind_front(&Follower::take, this)));
  return tell_(Listing{name_space_, true});
}

void Follower::follow(const std::function<void(const Status&)>& report) {
  const std::string path = collection_path("v1", name_space_, "pods");
  const Api::Visitor visit = [&](const Json& pod, bool deleted) {
    report({});
    return take(pod, deleted);
  };
  bool was_away = false;
  for (Millis pause(0); api_.pause(pause);) {
    const bool lists = version_.empty();
    Status status;
    try {
      status = lists ? list() : Status();
      if (status.ok()) {
        if (lists) {
          report(status);
        }
        const std::string from = version_;
        const Deadline lasting = deadline_in(Seconds(5));
        status = api_.watch(path, version_, visit);
        const bool worked =
            (version_ != from && !version_.empty()) || Deadline::clock::now() > lasting;
        // An old version's expiry is no fault, but that of a new one must not set off a flood of
        // lists.
        pause = worked || (version_.empty() && !lists) ? Millis(0) : pause;
      }
    } catch (const std::exception& error) {
      status = fail("{}", error.what());
    }
    report(status);
    const bool away = !status.ok() && status.error().cause == Cause::kBusy;
    // A server that has just come back refuses for a moment, which is not more of the same fault.
    pause = std::exchange(was_away, away) && !away ? Millis(0) : pause;
    pause = std::clamp(2 * pause, kShortestPause, away ? kLongestWhileAway : kLongestPause);
  }
}

}  // namespace jobfit::kube
