#include "policy/room.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "policy/authorities.h"
#include "policy/crowd.h"

namespace jobfit::policy {
namespace {

void block(Room& room, std::string obstacle) {
  if (room.obstacle.empty()) {
    room.obstacle = std::move(obstacle);
  }
}

int64_t parts(int64_t whole, int64_t each) {
  return (whole + each - 1) / each;
}

std::string shape_text(const Demand& demand) {
  return fmt::format(
      "{}{}{} on {}", count_of(demand.cpus, "CPU"),
      demand.gpus == 0
          ? ""
          : " and " + count_of(demand.gpus, demand.gpu_model.empty()
                                                ? "GPU"
                                                : printable(demand.gpu_model) + " GPU"),
      demand.features.empty() ? "" : " with features " + quote(demand.features),
      demand.may_spread ? "its nodes" : count_of(demand.nodes, "node"));
}

/// Returns the fewest nodes that hold the job's CPUs and GPUs.
int64_t fit_nodes(const Partition& partition, const std::string& owner, const Demand& demand,
                  Room& room) {
  std::vector<NodeShape> shapes = partition.nodes;
  std::ranges::sort(shapes, std::greater(), &NodeShape::memory);
  int64_t usable = 0;
  int64_t fewest = kMaxCount;
  double most_memory = 0;
  for (const NodeShape& shape : shapes) {
    const int64_t cpus = std::min(shape.cpus, partition.max_cpus_per_node.value_or(kMaxCount));
    const int64_t gpus = gpus_on(shape, demand.gpu_model);
    if (cpus < 1 || (demand.gpus > 0 && gpus == 0) ||
        has_features(shape, demand.features) == false) {
      continue;
    }
    const int64_t needed = std::max(
        {demand.nodes, parts(demand.cpus, cpus), demand.gpus > 0 ? parts(demand.gpus, gpus) : 0});
    if (needed > demand.nodes && !demand.may_spread) {
      continue;
    }
    usable += shape.count;
    if (usable >= needed) {
      const double each =
          std::min({amount(shape.memory), amount(partition.max_memory_per_node).value_or(INFINITY),
                    amount(partition.max_memory_per_cpu).value_or(INFINITY) * amount(cpus)});
      most_memory = std::max(most_memory, each * amount(std::min(usable, demand.most_nodes)));
      fewest = std::min(fewest, needed);
    }
  }
  if (fewest < kMaxCount) {
    room.most_memory = {most_memory, owner};
    return fewest;
  }
  if (!shapes.empty()) {
    block(room, fmt::format("{} cannot give {}", owner, shape_text(demand)));
  }
  return demand.nodes;
}

void apply_amounts(const std::vector<Authority>& authorities, const Amounts& allocation,
                   const Demand& demand, Room& room) {
  const auto held = [&](std::string_view resource) {
    const auto found = allocation.find(resource);
    return found == allocation.end() ? 0 : found->second;
  };
  const auto refuse = [&](std::string_view resource, const Bound& bound, std::string_view how) {
    block(room, fmt::format("{} {} {} {}, and the job has {}", bound.owner, how,
                            format_resource(resource, bound.value), resource_label(resource),
                            format_resource(resource, held(resource))));
  };
  for (const auto limit : {&Limits::max_per_job, &Limits::max_per_node, &Limits::max_per_user,
                           &Limits::max_per_account, &Limits::max_in_all}) {
    for_each_bound(authorities, limit, [&](std::string_view resource, Bound bound) {
      if (limit == &Limits::max_per_node) {
        bound.value *= resource == "mem" ? amount(demand.most_nodes) : held("node");
      }
      if (resource == "mem") {
        lower(room.most_memory, bound);
      } else if (held(resource) > bound.value) {
        refuse(resource, bound, "allows at most");
      }
    });
  }
  for_each_bound(authorities, &Limits::min_per_job, [&](std::string_view resource, Bound bound) {
    if (resource == "mem") {
      room.least_memory = std::move(bound);
    } else if (held(resource) < bound.value) {
      refuse(resource, bound, "needs at least");
    }
  });
  for_each_bound(
      authorities, &Limits::max_minutes_per_job,
      [&](std::string_view resource, const Bound& bound) {
        if (held(resource) > 0) {
          lower(room.most_time, {60 * std::floor(bound.value / held(resource)), bound.owner});
        }
      });
}

void apply_counts(const Site& site, const std::vector<Authority>& authorities, const Demand& demand,
                  Room& room) {
  const Bound running = first_set(authorities, &Limits::max_jobs);
  if (std::isfinite(running.value)) {
    room.most_jobs = static_cast<int64_t>(running.value);
  }
  Bound submitted = first_set(authorities, &Limits::max_submitted_jobs);
  lower(submitted, running.value == 0 ? running : Bound());
  if (demand.jobs > 1) {
    lower(submitted, {amount(site.max_array_size).value_or(INFINITY), "the site's MaxArraySize"});
  }
  if (amount(demand.jobs) > submitted.value) {
    block(room,
          fmt::format("{} takes at most {} at a time{}", submitted.owner,
                      count_of(static_cast<int64_t>(submitted.value), "job"),
                      demand.jobs > 1 ? fmt::format(", and the array has {}", demand.jobs) : ""));
  }
}

/// With the CPUs and billing that the demand's own memory brings.
Room room_at(const Site& site, const Placement& placement, const Demand& demand) {
  const Partition& partition = *placement.partition;
  const std::string owner = "partition " + printable(partition.name);
  Room room{.obstacle = why_barred(site, placement)};
  Demand spread = demand;
  spread.nodes = fit_nodes(partition, owner, demand, room);
  if (spread.nodes > partition.max_nodes.value_or(kMaxCount)) {
    block(room, fmt::format("{} allows at most {}", owner, count_of(*partition.max_nodes, "node")));
  }
  if (spread.nodes < partition.min_nodes) {
    block(room, fmt::format("{} needs at least {}", owner, count_of(*partition.min_nodes, "node")));
  }
  const auto authorities = authorities_of(site, placement);
  room.most_time = first_set(authorities, &Limits::max_time);
  if (placement.qos == nullptr || !placement.qos->overrides_partition_time) {
    lower(room.most_time, {amount(partition.max_time).value_or(INFINITY), owner});
  }
  apply_amounts(authorities, allocation_of(site, partition, spread), demand, room);
  apply_counts(site, authorities, demand, room);
  if (room.most_time.value < 60) {
    block(room, fmt::format("{} leaves a job of this size no time", room.most_time.owner));
  }
  return room;
}

}  // namespace

std::string Room::misfit(const Demand& demand) const {
  if (!obstacle.empty()) {
    return obstacle;
  }
  if (amount(demand.time) > most_time.value) {
    return fmt::format("{} allows at most {}", most_time.owner,
                       format_duration(to_seconds(most_time.value)));
  }
  if (amount(demand.memory) > most_memory.value) {
    return fmt::format("{} gives this job at most {} of memory", most_memory.owner,
                       format_size(to_bytes(most_memory.value)));
  }
  if (demand.memory && amount(*demand.memory) < least_memory.value) {
    return fmt::format("{} needs at least {} of memory", least_memory.owner,
                       format_size(to_bytes(least_memory.value)));
  }
  return "";
}

Room room_for(const Site& site, const Placement& placement, const Demand& demand) {
  Room room = room_at(site, placement, demand);
  Demand smaller = demand;
  const auto with = [&](int64_t megabytes) {
    smaller.memory = Bytes(megabytes * kMiB);
    return room_at(site, placement, smaller);
  };
  if (room.obstacle.empty() || !demand.memory || !with(1).obstacle.empty()) {
    return room;
  }
  // Memory counts towards billing, and above MaxMemPerCPU towards CPUs, so their limits bound it.
  int64_t fits = 1;
  for (int64_t refused = demand.memory->count() / kMiB + 1; refused - fits > 1;) {
    const int64_t middle = std::midpoint(fits, refused);
    (with(middle).obstacle.empty() ? fits : refused) = middle;
  }
  room = with(fits);
  lower(room.most_memory, {amount(fits * kMiB), placement.name()});
  return room;
}

int64_t cpus_beside_gpus(const Partition& partition, const Demand& demand) {
  int64_t most = 0;
  for (const NodeShape& node : partition.nodes) {
    if (gpus_on(node, demand.gpu_model) > 0 && has_features(node, demand.features) != false) {
      most = std::max(most, node.cpus / gpus_on(node, "") * demand.gpus);
    }
  }
  return most;
}

}  // namespace jobfit::policy
