#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "insight/pending_changes.h"
#include "insight/pending_limits.h"
#include "insight/pending_remedies.h"

namespace jobfit::insight {
namespace {

using Measure = LimitKind::Measure;

/// The longest time limit that no limit on one job forbids.
double longest_allowed(const Waiting& waiting, double most) {
  const Request& request = waiting.job.job.request;
  for (const Binding& limit : limits_at(waiting, {waiting.partition(), request.qos})) {
    most = limit.kind.setting == "MaxWallPJ" ? std::min(most, limit.quota.limit) : most;
  }
  return most;
}

/// `forced`: the job cannot start as it is, however long it waits.
std::optional<Remedy> cut_to_fit(const Waiting& waiting, const Binding& limit, bool forced) {
  constexpr Text kAim = "to fit the limit";
  const Request& request = waiting.job.job.request;
  const double nodes = amount(request.nodes.value_or(1));
  const double room = limit.room() * (limit.kind.scope == LimitKind::Scope::kNode ? nodes : 1);
  const auto time = amount(request.time_limit);
  if (limit.kind.measure == Measure::kTime || limit.kind.measure == Measure::kAmountTime) {
    const double most =
        limit.kind.measure == Measure::kTime ? room : room * time.value_or(0) / limit.asked;
    return forced || is_worth_a_cut(waiting.time, most, time)
               ? lower_time(waiting, longest_allowed(waiting, most), kAim)
               : std::nullopt;
  }
  if (limit.kind.measure != Measure::kAmount) {
    return std::nullopt;
  }
  if (limit.quota.resource == "mem" &&
      (forced || is_worth_a_cut(waiting.memory, room, amount(request.memory)))) {
    return lower_memory(waiting, room, kAim);
  }
  if (limit.quota.resource == "cpu" && (forced || is_worth_a_cut({}, room, amount(request.cpus)))) {
    return lower_cpus(waiting, room, kAim);
  }
  return std::nullopt;
}

/// When the holders, running to their time limits, will have left room.
std::optional<Time> room_comes(const Binding& limit) {
  double room = limit.room();
  for (const Holder& holder : limit.holders) {
    if (room += holder.amount; room >= limit.asked) {
      return holder.job.end;
    }
  }
  return std::nullopt;
}

}  // namespace

void help_limit(const Waiting& waiting, Pending& pending) {
  offer_move(waiting, false, pending);
  if (!pending.limit) {
    pending.details.emplace_back(
        "No limit that you can see is passed now: the site may hide it, or it has just eased.");
    return;
  }
  const Binding& limit = *pending.limit;
  const bool too_small = limit.kind.measure == Measure::kLeastAmount;
  const bool never = too_small || limit.asked > limit.quota.limit;
  const auto cut = cut_to_fit(waiting, limit, never || limit.kind.budget);
  offer(cut, pending);
  if (limit.kind.budget) {
    offer(Remedy{"Ask an administrator for a larger budget, or when usage is reset."}, pending);
  } else if (!never) {
    const auto then = room_comes(limit);
    offer(
        Remedy{then ? fmt::format("Wait: by their time limits, running jobs leave room within {}.",
                                  format_duration(std::max(*then - waiting.now, Seconds(0))))
                    : "Wait for the jobs that count against the limit to end."},
        pending);
  } else if (limit.kind.measure == Measure::kTime) {
    const double needed = waiting.time.least.value_or(limit.asked);
    if (needed > limit.quota.limit && limit.quota.limit > 0) {
      offer(Remedy{fmt::format(
                "If it needs {}, make it checkpoint, and run it as {:.0f} successive jobs.",
                limit.figure(needed), std::ceil(needed / limit.quota.limit))},
            pending);
    }
  } else if (!cut) {
    offer(Remedy{fmt::format("Cancel it, and submit it again with at {} {}.",
                             too_small ? "least" : "most", limit.figure(limit.quota.limit))},
          pending);
  }
}

}  // namespace jobfit::insight
