#include "policy/demand.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace jobfit::policy {
namespace {

double billing_of(const Site& site, const Partition& partition, const Amounts& allocation) {
  if (partition.billing_weights.empty()) {
    return allocation.at("cpu");
  }
  double billing = 0;
  for (const auto& [resource, weight] : partition.billing_weights) {
    const auto held = allocation.find(resource);
    const double units = held == allocation.end() ? 0 : held->second * weight;
    billing = site.bills_largest ? std::max(billing, units) : billing + units;
  }
  return billing;
}

}  // namespace

std::optional<bool> has_features(const NodeShape& node, std::string_view expression) {
  const bool either = expression.find('|') != std::string_view::npos;
  if (expression.find_first_of(either ? "[(*&," : "[(*") != std::string_view::npos) {
    return std::nullopt;
  }
  std::string list(expression);
  std::ranges::replace(list, ',', '&');
  const auto present = [&](std::string_view feature) {
    return feature.empty() || std::ranges::count(node.features, feature) > 0;
  };
  return either ? std::ranges::any_of(split(list, '|'), present)
                : std::ranges::all_of(split(list, '&'), present);
}

Amounts allocation_of(const Site& site, const Partition& partition, const Demand& demand) {
  const double nodes = amount(demand.nodes);
  double cpus = amount(demand.cpus);
  if (demand.memory && partition.max_memory_per_cpu > Bytes(0)) {
    cpus =
        std::max(cpus, std::ceil(amount(*demand.memory) / amount(*partition.max_memory_per_cpu)));
  }
  if (!partition.nodes.empty()) {
    const NodeShape& least = *std::ranges::min_element(partition.nodes, {}, &NodeShape::cpus);
    const double step =
        amount(demand.exclusive || partition.exclusive ? least.cpus : least.cpu_step);
    cpus = std::max(std::ceil(cpus / step), nodes) * step;
  }
  Amounts allocation = {{"cpu", cpus}, {"node", nodes}, {"gres/gpu", amount(demand.gpus)}};
  if (demand.memory) {
    allocation["mem"] = amount(*demand.memory);
  }
  if (demand.gpus > 0 && !demand.gpu_model.empty()) {
    allocation["gres/gpu:" + demand.gpu_model] = amount(demand.gpus);
  }
  allocation["billing"] = billing_of(site, partition, allocation);
  return allocation;
}

}  // namespace jobfit::policy
