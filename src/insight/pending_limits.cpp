#include "insight/pending_limits.h"

#include <algorithm>

namespace jobfit::insight {
namespace {

using Measure = LimitKind::Measure;
using Scope = LimitKind::Scope;

/// What a job counts against a limit, if it is to run for `seconds`.
double charge(const QueuedJob& job, const Binding& limit, double seconds) {
  const auto found = job.resources.find(limit.quota.resource);
  const double held = found == job.resources.end() ? 0 : found->second;
  switch (limit.kind.measure) {
    case Measure::kJobs:
      return 1;
    case Measure::kTime:
      return seconds;
    case Measure::kAmountTime:
      return held * seconds;
    default:
      return limit.kind.scope == Scope::kNode ? held / amount(job.job.request.nodes.value_or(1))
                                              : held;
  }
}

bool is_within(std::string_view account, std::string_view top, const Quotas& quotas) {
  for (size_t depth = 0; depth <= quotas.parents.size() && account != top; ++depth) {
    const auto parent = quotas.parents.find(account);
    account = parent == quotas.parents.end() ? account : parent->second;
  }
  return account == top;
}

std::string_view partition_qos(const Site& site, std::string_view name) {
  const Partition* partition = site.find_partition(name);
  return partition == nullptr ? std::string_view() : partition->qos;
}

bool falls_under(const Request& request, const Quota& quota, const Waiting& waiting) {
  if (quota.owner == Quota::Owner::kQos) {
    return quota.name == request.qos ||
           quota.name == partition_qos(waiting.site, request.partition);
  }
  if (quota.user.empty()) {
    return is_within(request.account, quota.name, waiting.quotas);
  }
  return quota.user == request.user && quota.name == request.account &&
         (quota.partition.empty() || quota.partition == request.partition);
}

std::vector<Holder> holders_of(const Binding& limit, const Waiting& waiting) {
  std::vector<Holder> holders;
  const Scope scope = limit.kind.scope;
  if (scope == Scope::kJob || scope == Scope::kNode) {
    return holders;
  }
  const Request& own = waiting.job.job.request;
  for (const QueuedJob& other : waiting.queue) {
    const Request& theirs = other.job.request;
    const double held =
        charge(other, limit, amount(other.job.end.value_or(waiting.now) - waiting.now));
    if (other.job.state != State::kPending && held > 0 &&
        falls_under(theirs, limit.quota, waiting) &&
        (scope != Scope::kUser || theirs.user == own.user) &&
        (scope != Scope::kAccount || theirs.account == own.account)) {
      holders.push_back({other.job, held});
    }
  }
  std::ranges::stable_sort(holders, {},
                           [](const Holder& each) { return each.job.end.value_or(Time::max()); });
  return holders;
}

std::optional<Binding> partition_limit(const Waiting& waiting, Wait wait) {
  const Partition* partition = waiting.site.find_partition(waiting.partition());
  if (partition == nullptr) {
    return std::nullopt;
  }
  const Request& request = waiting.job.job.request;
  const auto passed = [&](std::string_view setting, Measure measure, std::optional<double> limit,
                          std::optional<double> asked) {
    const Binding binding{.owner_kind = "partition",
                          .quota = {.name = partition->name,
                                    .setting = std::string(setting),
                                    .resource = measure == Measure::kTime ? "" : "node",
                                    .limit = limit.value_or(0)},
                          .kind = {setting, measure, Scope::kJob},
                          .asked = asked.value_or(0)};
    return limit && asked && is_passed(binding) ? std::optional(binding) : std::nullopt;
  };
  if (wait == Wait::kPartitionTime) {
    return passed("MaxTime", Measure::kTime, amount(partition->max_time),
                  amount(request.time_limit));
  }
  double total = 0;
  for (const NodeShape& shape : partition->nodes) {
    total += amount(shape.count);
  }
  const auto nodes = amount(request.nodes);
  for (const auto& limit :
       {passed("MaxNodes", Measure::kAmount, amount(partition->max_nodes), nodes),
        passed("MinNodes", Measure::kLeastAmount, amount(partition->min_nodes), nodes),
        passed("TotalNodes", Measure::kAmount, total, nodes)}) {
    if (limit) {
      return limit;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Binding::figure(double value) const {
  const std::string label = resource_label(quota.resource);
  const bool plural = label.ends_with('s') && label != quota.resource;
  const std::string one = label.substr(0, label.size() - (plural ? 1 : 0));
  switch (kind.measure) {
    case Measure::kJobs:
      return count_of(static_cast<int64_t>(value), "job");
    case Measure::kTime:
      return format_duration(to_seconds(value));
    case Measure::kAmountTime:
      return fmt::format("{} {}-hours", format_resource(quota.resource, value / 3600), one);
    default:
      return fmt::format("{} {}", format_resource(quota.resource, value), value == 1 ? one : label);
  }
}

bool is_passed(const Binding& limit) {
  return limit.kind.measure == Measure::kLeastAmount ? limit.asked < limit.quota.limit
                                                     : limit.asked > limit.room();
}

std::vector<Binding> limits_at(const Waiting& waiting, const Place& place) {
  Request request = waiting.job.job.request;
  request.partition = place.partition;
  request.qos = place.qos;
  const Qos* qos = waiting.site.find_qos(place.qos);
  const std::string_view ruling = qos != nullptr && qos->overrides_partition_qos
                                      ? place.qos
                                      : partition_qos(waiting.site, place.partition);
  std::vector<Binding> limits;
  for (const Quota& quota : waiting.quotas.all) {
    const LimitKind* kind = find_limit_kind(quota.setting);
    const bool of_qos = quota.owner == Quota::Owner::kQos;
    // An account's Max limits are only defaults, which its users' associations already show.
    if (kind != nullptr && falls_under(request, quota, waiting) &&
        (of_qos || !quota.user.empty() || kind->scope == Scope::kGroup)) {
      Binding limit{of_qos ? "qos" : "association", quota, *kind};
      limit.asked = charge(waiting.job, limit, amount(request.time_limit).value_or(0));
      limits.push_back(std::move(limit));
    }
  }
  // The first to set a limit decides it: the ruling QoS, the other QoS, the associations.
  const auto rank = [&](const Binding& limit) {
    return limit.quota.owner != Quota::Owner::kQos ? 2 : limit.quota.name == ruling ? 0 : 1;
  };
  std::vector<Binding> holding;
  std::ranges::copy_if(limits, std::back_inserter(holding), [&](const Binding& limit) {
    return std::ranges::none_of(limits, [&](const Binding& other) {
      return rank(other) < rank(limit) && other.quota.resource == limit.quota.resource &&
             other.kind.measure == limit.kind.measure && other.kind.scope == limit.kind.scope &&
             other.kind.budget == limit.kind.budget;
    });
  });
  return holding;
}

std::optional<Binding> binding_limit(const Waiting& waiting, const Reason& reason) {
  if (reason.wait == Wait::kPartitionTime || reason.wait == Wait::kPartitionSize) {
    return partition_limit(waiting, reason.wait);
  }
  if (reason.kind == nullptr) {
    return std::nullopt;
  }
  std::optional<Binding> tightest;
  for (Binding& limit : limits_at(waiting, {waiting.partition(), waiting.job.job.request.qos})) {
    if (limit.quota.owner == reason.owner && limit.kind.setting == reason.kind->setting &&
        limit.quota.resource.starts_with(reason.resource) && is_passed(limit) &&
        (!tightest || limit.room() < tightest->room())) {
      tightest = std::move(limit);
    }
  }
  if (tightest) {
    tightest->holders = holders_of(*tightest, waiting);
  }
  return tightest;
}

}  // namespace jobfit::insight
