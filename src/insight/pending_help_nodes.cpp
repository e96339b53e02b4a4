#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "insight/pending_changes.h"
#include "insight/pending_limits.h"
#include "insight/pending_remedies.h"

namespace jobfit::insight {
namespace {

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

}  // namespace

void offer_move(const Waiting& waiting, bool needs_free_nodes, Pending& pending) {
  const QueuedJob& job = waiting.job;
  const Place* fallback = nullptr;
  for (const Place& place : waiting.places) {
    const bool stays =
        std::ranges::count(split(job.job.request.partition, ','), place.partition) > 0;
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

}  // namespace jobfit::insight
