#include "insight/pending_help.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "insight/pending_changes.h"
#include "insight/pending_limits.h"

namespace jobfit::insight {
namespace {

using Text = std::string_view;
using Measure = LimitKind::Measure;

constexpr size_t kMostListed = 8;

void offer(std::optional<Remedy> remedy, Pending& pending) {
  if (remedy) {
    pending.remedies.push_back(*std::move(remedy));
  }
}

/// A job that only has to wait is not cut below its need or, with no history, by more than half.
bool is_worth_a_cut(const Need& need, double to, std::optional<double> from) {
  return to >= need.least.value_or(from.value_or(0) / 2);
}

bool is_in(Text partitions, Text name) {
  return std::ranges::count(split(partitions, ','), name) > 0;
}

/// The job is an element of the array, or a range of its elements.
bool is_of_array(const Job& job, Text array) {
  return job.id.starts_with(std::string(array) + '_');
}

/// The node has the job's share of each resource free, but for `ignored`.
bool has_room(const NodeLoad& node, const QueuedJob& job, Text ignored = "") {
  return node.usable && std::ranges::all_of(job.resources, [&](const auto& entry) {
           const auto& [resource, asked] = entry;
           const auto free = node.free.find(resource);
           const bool on_node = resource == "cpu" || resource == "mem" || resource == "gres/gpu" ||
                                resource.starts_with("gres/gpu:");
           return !on_node || resource == ignored ||
                  (free != node.free.end() &&
                   free->second * amount(job.job.request.nodes.value_or(1)) >= asked);
         });
}

int64_t nodes_with_room(const Waiting& waiting, Text partition) {
  return std::ranges::count_if(waiting.nodes, [&](const NodeLoad& node) {
    return node.partition == partition && has_room(node, waiting.job);
  });
}

/// Offers the best other place whose limits have room now, and whose nodes have, if any has.
void offer_move(const Waiting& waiting, bool needs_free_nodes, Pending& pending) {
  const QueuedJob& job = waiting.job;
  const Place* fallback = nullptr;
  for (const Place& place : waiting.places) {
    const bool stays = is_in(job.job.request.partition, place.partition);
    // Named nodes and reservations may not lie in the other partition.
    const bool tied = !job.required_nodes.empty() || !job.reservation.empty();
    if ((stays ? needs_free_nodes : tied) ||
        std::ranges::any_of(limits_at(waiting, place), is_passed)) {
      continue;
    }
    if (nodes_with_room(waiting, place.partition) >= job.job.request.nodes.value_or(1)) {
      offer(move_to(waiting, place, "where it is within the limits and nodes have room now"),
            pending);
      return;
    }
    fallback = fallback == nullptr ? &place : fallback;
  }
  if (fallback != nullptr && !needs_free_nodes) {
    offer(move_to(waiting, *fallback, "where it is within the limits"), pending);
  }
}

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

void help_place(const Waiting& waiting, Pending& pending) {
  offer_move(waiting, false, pending);
}

/// Offers to fit a node on which only memory is lacking.
void offer_free_memory(const Waiting& waiting, Pending& pending) {
  const Request& request = waiting.job.job.request;
  const NodeLoad* best = nullptr;
  for (const NodeLoad& node : waiting.nodes) {
    if (node.partition == pending.partition && has_room(node, waiting.job, "mem") &&
        (best == nullptr || node.free.at("mem") > best->free.at("mem"))) {
      best = &node;
    }
  }
  if (best == nullptr || request.nodes > 1 || !waiting.job.required_nodes.empty() ||
      !request.features.empty() || has_room(*best, waiting.job)) {
    return;
  }
  const double free = best->free.at("mem");
  pending.details.push_back(fmt::format("Only memory is lacking: {} has {} free.", best->name,
                                        format_size(to_bytes(free))));
  if (waiting.memory.advised.value_or(INFINITY) > free &&
      is_worth_a_cut(waiting.memory, free, amount(request.memory))) {
    offer(lower_memory(waiting, free, "which is free now"), pending);
  }
}

void help_turn(const Waiting& waiting, Pending& pending) {
  if (const int64_t all =
          std::ranges::count(waiting.nodes, pending.partition, &NodeLoad::partition);
      all > 0) {
    pending.details.push_back(fmt::format("Nodes of {} with room for it now: {} of {}.",
                                          pending.partition,
                                          nodes_with_room(waiting, pending.partition), all));
  }
  if (const auto time = waiting.time.advised) {
    offer(lower_time(waiting, *time, "as history advises, so that backfill can start it in a gap"),
          pending);
  }
  if (const auto memory = waiting.memory.advised) {
    offer(lower_memory(waiting, *memory, "as history advises, so that it fits sooner"), pending);
  }
  offer_free_memory(waiting, pending);
  offer_move(waiting, true, pending);
  if (pending.remedies.empty()) {
    offer(Remedy{waiting.time.least
                     ? "Wait: history does not show that it could ask for less."
                     : "Wait. A lower time limit or less memory would let it start sooner, but no "
                       "history says what it needs: jobfit sync collects that."},
          pending);
  }
}

void help_nodes(const Waiting& waiting, Pending& pending) {
  const Request& request = waiting.job.job.request;
  Names own;
  size_t out = 0;
  for (const NodeLoad& node : waiting.nodes) {
    if (node.partition == pending.partition) {
      own.push_back(node.name);
      if (!node.usable && ++out <= kMostListed) {
        pending.details.push_back(fmt::format("Node {} is {}{}{}.", node.name, node.state,
                                              node.note.empty() ? "" : ": ", node.note));
      }
    }
  }
  if (out > kMostListed) {
    pending.details.push_back(
        fmt::format("In all, {} of {} nodes are out of service.", out, own.size()));
  }
  std::ranges::sort(own);
  std::optional<Seconds> gap;
  for (const Reservation& reservation : waiting.reservations) {
    const Seconds until = reservation.start - waiting.now;
    if (reservation.name == waiting.job.reservation || reservation.end <= waiting.now ||
        until >= request.time_limit.value_or(Seconds::max()) ||
        std::ranges::none_of(reservation.nodes, [&](const std::string& node) {
          return std::ranges::binary_search(own, node);
        })) {
      continue;
    }
    const bool begun = until <= Seconds(0);
    pending.details.push_back(
        fmt::format("Reservation {}, of {}, {}ends in {}.", reservation.name,
                    count_of(std::ssize(reservation.nodes), "node"),
                    begun ? "" : fmt::format("begins in {} and ", format_duration(until)),
                    format_duration(reservation.end - waiting.now)));
    gap = begun ? gap : std::min(gap.value_or(until), until);
  }
  // The margin is the time to read this and for the scheduler's next pass.
  if (const double most = amount(gap).value_or(0) - 300; gap) {
    const double time = std::min(most, waiting.time.advised.value_or(most));
    if (time >= waiting.time.least.value_or(0)) {
      offer(lower_time(waiting, time, "so that it can end before the reservation begins"), pending);
    }
  }
  if (!waiting.job.required_nodes.empty()) {
    offer(Remedy{fmt::format("Let it run on nodes other than {}.", waiting.job.required_nodes),
                 update_command(waiting, {"ReqNodeList="})},
          pending);
  }
  offer_move(waiting, true, pending);
  offer(Remedy{"Wait for the nodes to come back."}, pending);
}

std::string release_command(const Waiting& waiting) {
  // A heterogeneous job starts only when all of its components are released.
  Text target = waiting.target;
  return "scontrol release " + shell_word(take_until(target, '+'));
}

void help_hold(const Waiting& waiting, Pending& pending) {
  offer(Remedy{"Release it.", release_command(waiting)}, pending);
}

/// What has become of the job that a condition such as "afterok:12_*" or "after:12+5" names.
std::string standing_of(Text condition, const Waiting& waiting) {
  const bool singleton = take_until(condition, ':') == "singleton";
  Text id = take_until(condition, '+');
  id.remove_suffix(id.ends_with("_*") ? 2 : 0);
  const Job& own = waiting.job.job;
  for (const QueuedJob& other : waiting.queue) {
    const Job& job = other.job;
    if (singleton ? job.request.name == own.request.name && job.request.user == own.request.user &&
                        parse_integer(job.raw_id) < parse_integer(own.raw_id)
                  : job.id == id || job.raw_id == id || is_of_array(job, id)) {
      return job.state == State::kPending
                 ? fmt::format("job {} is pending itself ({})", job.id, other.reason)
                 : fmt::format("job {} is running", job.id);
    }
  }
  return "not met yet";
}

void help_dependency(const Waiting& waiting, Pending& pending) {
  const Text list = waiting.job.dependency;
  std::vector<std::string> unmet;
  bool failed = false;
  for (Text status : split(list, list.find('?') == Text::npos ? ',' : '?')) {
    std::string condition(take_until(status, '('));
    const bool fails = status.starts_with("failed");
    if (!condition.empty() && pending.details.size() < kMostListed) {
      pending.details.push_back(fmt::format(
          "{}: {}.", condition, fails ? "can never be met" : standing_of(condition, waiting)));
    }
    if (const size_t all = condition.find("_*"); all != std::string::npos) {
      condition.erase(all, 2);
    }
    failed = failed || fails;
    if (!fails) {
      unmet.push_back(std::move(condition));
    }
  }
  constexpr Text kCaution = "It may then run without what the other job was to make.";
  if (failed && waiting.job.reason != "Dependency") {
    offer(
        Remedy{"Drop what can never be met.",
               update_command(waiting, {"Dependency=" + join(unmet, ",")}), std::string(kCaution)},
        pending);
    offer(Remedy{"Cancel it.", "scancel " + shell_word(waiting.target)}, pending);
  } else {
    offer(Remedy{"Wait for the jobs that it depends on."}, pending);
    offer(Remedy{"Drop its dependencies.", update_command(waiting, {"Dependency="}),
                 std::string(kCaution)},
          pending);
  }
}

void help_begin(const Waiting& waiting, Pending& pending) {
  offer(Remedy{"Let it begin now.", update_command(waiting, {"StartTime=now"})}, pending);
}

void help_reservation(const Waiting& waiting, Pending& pending) {
  for (const Reservation& reservation : waiting.reservations) {
    if (reservation.name == waiting.job.reservation && reservation.start > waiting.now) {
      pending.details.push_back(fmt::format("Reservation {} begins in {}.", reservation.name,
                                            format_duration(reservation.start - waiting.now)));
    }
  }
  offer(Remedy{"Let it queue outside the reservation.",
               update_command(waiting, {"ReservationName="})},
        pending);
}

void help_lost_reservation(const Waiting& waiting, Pending& pending) {
  offer(Remedy{"Release it, to queue with no reservation.", release_command(waiting)}, pending);
}

void help_throttle(const Waiting& waiting, Pending& pending) {
  const Text array = array_of(waiting.job.job.id);
  for (const QueuedJob& other : waiting.queue) {
    // As in 12_[3-9%2].
    Text rest = other.job.id;
    take_until(rest, '%');
    if (const auto most = parse_integer(take_until(rest, ']'));
        most && is_of_array(other.job, array)) {
      pending.details.push_back(fmt::format("The array runs at most {} at once.", *most));
    }
  }
  offer(Remedy{"Lift the array's own limit, or put a higher one in place of 0.",
               fmt::format("scontrol update JobId={} ArrayTaskThrottle=0", array),
               "The limit may be there to spare a file system or a server."},
        pending);
}

void help_licenses(const Waiting& waiting, Pending& pending) {
  pending.details.push_back(fmt::format("It asks for {}.", waiting.job.licenses));
  offer(Remedy{"Wait: scontrol show licenses says how many are free."}, pending);
}

struct Helper {
  Wait wait;
  void (*help)(const Waiting& waiting, Pending& pending);
};

constexpr auto kHelpers = std::to_array<Helper>({
    {Wait::kTurn, help_turn},
    {Wait::kNodes, help_nodes},
    {Wait::kLimit, help_limit},
    {Wait::kPartitionTime, help_limit},
    {Wait::kPartitionSize, help_limit},
    {Wait::kPlace, help_place},
    {Wait::kUserHold, help_hold},
    {Wait::kDependency, help_dependency},
    {Wait::kBeginTime, help_begin},
    {Wait::kReservation, help_reservation},
    {Wait::kLostReservation, help_lost_reservation},
    {Wait::kArrayThrottle, help_throttle},
    {Wait::kLicenses, help_licenses},
});

}  // namespace

void add_help(const Waiting& waiting, const Reason& reason, Pending& pending) {
  // Slurm gives this reason also when the partition has the nodes, but they are out of service.
  const Wait wait =
      reason.wait == Wait::kPartitionSize && !pending.limit ? Wait::kNodes : reason.wait;
  if (const auto* helper = std::ranges::find(kHelpers, wait, &Helper::wait);
      helper != kHelpers.end()) {
    helper->help(waiting, pending);
  }
  if (!reason.advice.empty()) {
    offer(Remedy{std::string(reason.advice)}, pending);
  }
}

}  // namespace jobfit::insight
