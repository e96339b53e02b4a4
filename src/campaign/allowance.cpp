#include "campaign/allowance.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::campaign {
namespace {

using enum Resource;

void pack(const Partition& partition, const Class& kind, const Size& size, Allowance& allowance) {
  const bool is_exclusive =
      partition.exclusive || std::ranges::count(kind.sbatch_options, "--exclusive") > 0;
  int64_t commonest = 0;
  int64_t places = 0;
  for (const NodeShape& node : partition.nodes) {
    const int64_t cpus = (size[kCpus] + node.cpu_step - 1) / node.cpu_step * node.cpu_step;
    const auto [jobs, resource] = std::min<std::pair<int64_t, std::string_view>>(
        {{std::min(node.cpus, partition.max_cpus_per_node.value_or(kMaxCount)) / cpus, "cpus"},
         {node.memory.count() / size[kMemory], "memory"},
         {size[kGpus] > 0 ? policy::gpus_on(node, kind.gpu_type) / size[kGpus] : kMaxCount, "gpus"},
         {is_exclusive ? 1 : kMaxCount, "exclusive"}});
    if (jobs == 0 || policy::has_features(node, kind.constraint) == false) {
      continue;
    }
    places += jobs * node.count;
    if (node.count > commonest) {
      commonest = node.count;
      allowance.jobs_per_node = jobs;
      allowance.packed_by = resource;
    }
  }
  if (places > 0) {
    allowance.capacity = {amount(std::max<int64_t>(places / kind.nodes, 1)),
                          "the nodes of " + printable(partition.name)};
  }
}

Allowance allowance_at(const Site& site, const policy::Placement& placement, const Class& kind,
                       const Size& size) {
  const policy::Demand demand{.cpus = size[kCpus] * kind.nodes,
                              .nodes = kind.nodes,
                              .most_nodes = kind.nodes,
                              .gpus = size[kGpus] * kind.nodes,
                              .gpu_model = kind.gpu_type,
                              .features = kind.constraint,
                              .memory = to_bytes(amount(size[kMemory]) * amount(kind.nodes)),
                              .time = Seconds(size[kTime])};
  const policy::Room room = policy::room_for(site, placement, demand);
  Allowance allowance{
      .misfit = room.misfit(demand),
      .least_memory = std::ceil(room.least_memory.value / amount(kind.nodes) / kMiB) * kMiB,
      .most_memory = std::floor(room.most_memory.value / amount(kind.nodes) / kMiB) * kMiB,
      .most_time = room.most_time.value,
      .crowd = policy::crowd_for(site, placement, demand)};
  pack(*placement.partition, kind, size, allowance);
  return allowance;
}

}  // namespace

Allowance allowance_for(const Site* site, const Class& kind, const Size& size) {
  if (site == nullptr || site->partitions.empty()) {
    return {};
  }
  const auto placements = policy::placements_asked(
      *site, {.account = kind.account, .partition = kind.partition, .qos = kind.qos});
  if (!placements.ok()) {
    // What Slurm hides from a user may exist all the same, and sbatch is then the judge.
    return {.misfit = site->gaps.empty() ? placements.error().message : ""};
  }
  Allowance allowance;
  for (const policy::Placement& placement : *placements) {
    allowance = allowance_at(*site, placement, kind, size);
    if (allowance.misfit.empty()) {
      break;
    }
  }
  return allowance;
}

}  // namespace jobfit::campaign
