#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include "job/site.h"

// The keys of the site file, which the JSON follows: add, never change. `for_each_key` calls
// `visit(key, field)` for each.
namespace jobfit::formats {

constexpr int64_t kSiteVersion = 1;
/// The one table of amounts whose "mem" is a weight, and not a size.
constexpr std::string_view kWeightsKey = "billing_weights";

using GpuSizes = decltype(Site::gpu_memory);

template <class T, class Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

void for_each_key(auto&& visit, MaybeConst<NodeShape> auto& shape) {
  visit("count", shape.count);
  visit("cpus", shape.cpus);
  visit("cpu_step", shape.cpu_step);
  visit("memory", shape.memory);
  visit("gpus", shape.gpus);
  visit("features", shape.features);
}

void for_each_key(auto&& visit, MaybeConst<Defaults> auto& defaults) {
  visit("time", defaults.time);
  visit("memory_per_cpu", defaults.memory_per_cpu);
  visit("memory_per_node", defaults.memory_per_node);
  visit("memory_per_gpu", defaults.memory_per_gpu);
  visit("cpus_per_gpu", defaults.cpus_per_gpu);
}

void for_each_key(auto&& visit, MaybeConst<Partition> auto& partition) {
  visit("name", partition.name);
  visit("default", partition.is_default);
  visit("open", partition.open);
  visit("hidden", partition.hidden);
  visit("defaults", partition.defaults);
  visit("max_time", partition.max_time);
  visit("min_nodes", partition.min_nodes);
  visit("max_nodes", partition.max_nodes);
  visit("max_cpus_per_node", partition.max_cpus_per_node);
  visit("max_memory_per_cpu", partition.max_memory_per_cpu);
  visit("max_memory_per_node", partition.max_memory_per_node);
  visit("allow_accounts", partition.allow_accounts);
  visit("deny_accounts", partition.deny_accounts);
  visit("allow_qos", partition.allow_qos);
  visit("deny_qos", partition.deny_qos);
  visit("allow_groups", partition.allow_groups);
  visit("qos", partition.qos);
  visit("priority_tier", partition.priority_tier);
  visit("exclusive", partition.exclusive);
  visit("preemptible", partition.preemptible);
  visit(kWeightsKey, partition.billing_weights);
  visit("nodes", partition.nodes);
}

void for_each_key(auto&& visit, MaybeConst<Limits> auto& limits) {
  visit("max_time", limits.max_time);
  visit("max_jobs", limits.max_jobs);
  visit("max_submitted_jobs", limits.max_submitted_jobs);
  visit("max_per_job", limits.max_per_job);
  visit("min_per_job", limits.min_per_job);
  visit("max_per_node", limits.max_per_node);
  visit("max_minutes_per_job", limits.max_minutes_per_job);
  visit("max_per_user", limits.max_per_user);
  visit("max_per_account", limits.max_per_account);
  visit("max_in_all", limits.max_in_all);
}

void for_each_key(auto&& visit, MaybeConst<Qos> auto& qos) {
  visit("name", qos.name);
  visit("priority", qos.priority);
  visit("usage_factor", qos.usage_factor);
  visit("overrides_partition_time", qos.overrides_partition_time);
  visit("overrides_partition_qos", qos.overrides_partition_qos);
  visit("needs_reservation", qos.needs_reservation);
  visit("preemptible", qos.preemptible);
  for_each_key(visit, qos.limits);
}

void for_each_key(auto&& visit, MaybeConst<Association> auto& association) {
  visit("user", association.user);
  visit("account", association.account);
  visit("partition", association.partition);
  visit("default", association.is_default);
  visit("qos", association.qos);
  visit("default_qos", association.default_qos);
  visit("fair_share", association.fair_share);
  visit("usage", association.usage);
  for_each_key(visit, association.limits);
}

/// Without its partitions, QoS and associations.
void for_each_key(auto&& visit, MaybeConst<Site> auto& site) {
  visit("cluster", site.cluster);
  visit("read_at", site.read_at);
  visit("enforces_limits", site.enforces_limits);
  visit("enforces_associations", site.enforces_associations);
  visit("bills_largest", site.bills_largest);
  visit("max_array_size", site.max_array_size);
  visit("gpu_memory", site.gpu_memory);
  visit("gaps", site.gaps);
}

}  // namespace jobfit::formats
