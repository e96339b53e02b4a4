#include "policy/choice.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace jobfit::policy {
namespace {

constexpr size_t kFewestWaits = 5;
/// A difference in waiting that is not worth a change.
constexpr Seconds kSlight(300);

bool is_lane_of(const Lane& lane, const Placement& placement) {
  return lane.partition == placement.partition->name &&
         (placement.qos == nullptr || same_letters(lane.qos, placement.qos->name));
}

/// Orders candidates by how much of the demand they hold. Too little memory kills a job at once,
/// while too little time can be met by checkpoints.
auto shortfall(const Room& room, const Demand& demand) {
  const double memory = amount(demand.memory).value_or(0);
  return std::tuple(!room.obstacle.empty(), std::max(memory - room.most_memory.value, 0.0),
                    std::max(amount(demand.time).value_or(0) - room.most_time.value, 0.0),
                    demand.memory && memory < room.least_memory.value);
}

auto priority(const Placement& placement) {
  return std::pair(placement.partition->priority_tier,
                   placement.qos == nullptr ? 0 : placement.qos->priority);
}

/// It would take CPUs from nodes whose GPUs then stand idle.
bool strands_gpus(const Placement& placement, const Demand& demand) {
  const auto& nodes = placement.partition->nodes;
  return demand.gpus == 0 && !nodes.empty() &&
         std::ranges::none_of(nodes, [](const NodeShape& node) { return node.gpus.empty(); });
}

/// Nobody is sent where jobs are preempted, to a hidden partition, or one that only some Unix
/// groups may use, unless they have run there themselves.
bool needs_consent(const Placement& placement, const Traffic& traffic) {
  const auto used = [&](auto is_there) {
    return std::ranges::any_of(traffic,
                               [&](const Lane& lane) { return lane.own_used && is_there(lane); });
  };
  const Partition& partition = *placement.partition;
  if ((partition.preemptible || partition.hidden || !partition.allow_groups.empty()) &&
      !used([&](const Lane& lane) { return lane.partition == partition.name; })) {
    return true;
  }
  return placement.qos != nullptr && placement.qos->preemptible &&
         !used([&](const Lane& lane) { return same_letters(lane.qos, placement.qos->name); });
}

/// Waits count where both are known. Without them, Slurm's own priorities are the best guess.
bool starts_sooner(const Candidate& a, const Candidate& b) {
  const bool measured = a.usual_wait && b.usual_wait;
  const Seconds first = a.held_back + (measured ? *a.usual_wait : Seconds(0));
  const Seconds second = b.held_back + (measured ? *b.usual_wait : Seconds(0));
  if (std::chrono::abs(first - second) > std::max(kSlight, std::max(first, second) / 4)) {
    return first < second;
  }
  return !measured && !(b.usual_wait <= kSlight && b.usual_wait) &&
         priority(a.placement) > priority(b.placement);
}

bool is_better(const Candidate& a, const Candidate& b, bool b_is_current, const Demand& demand) {
  if (shortfall(a.room, demand) != shortfall(b.room, demand)) {
    return shortfall(a.room, demand) < shortfall(b.room, demand);
  }
  const bool a_strands = strands_gpus(a.placement, demand);
  if (b_is_current) {
    // A sooner start is not bought with a dearer one.
    const bool stays = a.placement.partition == b.placement.partition;
    return (stays || !a_strands) && a.charge <= b.charge && starts_sooner(a, b);
  }
  if (a_strands != strands_gpus(b.placement, demand)) {
    return !a_strands;
  }
  if (starts_sooner(a, b) || starts_sooner(b, a)) {
    return starts_sooner(a, b);
  }
  // The tighter limits leave the user's few places under the wider ones free.
  return std::tie(a.charge, a.room.most_time.value, a.room.most_memory.value) <
         std::tie(b.charge, b.room.most_time.value, b.room.most_memory.value);
}

}  // namespace

Candidate size_up(const Site& site, const Placement& placement, const Demand& demand,
                  const Traffic& traffic) {
  Candidate candidate{placement, room_for(site, placement, demand)};
  candidate.charge = allocation_of(site, *placement.partition, demand).at("billing") *
                     (placement.qos == nullptr ? 1 : placement.qos->usage_factor);
  std::vector<Seconds> waits;
  int64_t ahead = demand.jobs - 1;
  for (const Lane& lane : traffic) {
    if (is_lane_of(lane, placement)) {
      waits.insert(waits.end(), lane.waits.begin(), lane.waits.end());
    }
    const bool counts = placement.qos == nullptr || same_letters(lane.qos, placement.qos->name);
    ahead += counts ? lane.own_active : 0;
  }
  if (waits.size() >= kFewestWaits) {
    std::ranges::sort(waits);
    candidate.usual_wait = waits[waits.size() / 2];
  }
  if (candidate.room.most_jobs > 0) {
    const int64_t rounds = ahead / *candidate.room.most_jobs;
    candidate.held_back = to_seconds(amount(rounds) * amount(demand.time).value_or(3600));
  }
  return candidate;
}

const Candidate& nearest(std::span<const Candidate> candidates, const Demand& demand) {
  return *std::ranges::min_element(
      candidates, {}, [&](const Candidate& each) { return shortfall(each.room, demand); });
}

std::optional<Candidate> better_than(const std::optional<Candidate>& current, const Site& site,
                                     std::span<const Placement> others, const Demand& demand,
                                     const Traffic& traffic) {
  std::optional<Candidate> best;
  for (const Placement& placement : others) {
    if (needs_consent(placement, traffic)) {
      continue;
    }
    Candidate candidate = size_up(site, placement, demand, traffic);
    if (candidate.room.obstacle.empty() &&
        (!current || is_better(candidate, *current, true, demand)) &&
        (!best || is_better(candidate, *best, false, demand))) {
      best = std::move(candidate);
    }
  }
  return best;
}

}  // namespace jobfit::policy
