#include "insight/examination.h"

#include <algorithm>

#include "base/text.h"
#include "insight/finding_rules.h"

namespace jobfit::insight {
namespace {

struct Rule {
  std::string_view id;
  std::string_view title;
  Found (*find)(const Case& job);
  /// Earlier findings that explain the same thing better.
  std::string_view unless = {};
};

constexpr auto kRules = std::to_array<Rule>({
    {"memory_growth", "Memory is growing towards its limit", memory_growth},
    {"idle_interactive", "An interactive allocation sat idle", idle_interactive},
    {"hang", "It has probably hung", hang, "idle_interactive"},
    {"too_many_threads", "More threads than CPUs", too_many_threads},
    {"cpu_throttled", "A CPU quota held it back", cpu_throttled, "too_many_threads"},
    {"cpu_contention", "Other work took its CPUs", cpu_contention,
     "too_many_threads cpu_throttled"},
    {"memory_pressure", "It was short of memory", memory_pressure},
    {"memory_contention", "Its node was short of memory", memory_contention, "memory_pressure"},
    {"io_contention", "It waited behind others' I/O", io_contention,
     "hang memory_pressure memory_contention"},
    {"io_bound", "Bound by I/O", io_bound, "hang memory_pressure memory_contention io_contention"},
    {"tiny_io", "Many tiny reads or writes", tiny_io},
    {"gpu_unused", "A GPU was never used", gpu_unused, "idle_interactive"},
    {"gpu_idle", "A GPU fell idle", gpu_idle, "idle_interactive hang"},
    {"gpu_starved", "The GPUs waited for their CPUs", gpu_starved,
     "idle_interactive hang gpu_idle io_bound io_contention"},
    {"gpu_underused", "The GPUs were under-used", gpu_underused,
     "idle_interactive hang gpu_idle gpu_starved"},
    {"gpu_oversized", "A smaller GPU would do", gpu_oversized, "idle_interactive hang gpu_starved"},
    {"gpu_too_many_cpus", "Too many CPUs for each GPU", gpu_too_many_cpus,
     "idle_interactive hang gpu_starved io_bound io_contention cpu_contention cpu_throttled"},
    {"gpu_too_much_memory", "Too much memory for each GPU", gpu_too_much_memory,
     "idle_interactive"},
    {"idle_nodes", "Some nodes did nothing", idle_nodes, "idle_interactive hang"},
    {"node_imbalance", "The nodes' loads were uneven", node_imbalance,
     "idle_interactive hang idle_nodes"},
    {"too_many_nodes", "Spread over more nodes than it needs", too_many_nodes,
     "idle_interactive hang idle_nodes"},
    {"serial_program", "A serial program on several CPUs", serial_program,
     "idle_nodes too_many_threads io_bound io_contention cpu_contention cpu_throttled"},
    {"low_cpu_use", "The CPUs were mostly idle", low_cpu_use,
     "idle_interactive hang idle_nodes node_imbalance serial_program io_bound io_contention "
     "cpu_contention cpu_throttled memory_pressure memory_contention too_many_threads"},
    {"memory_oversized", "Too much memory", memory_oversized,
     "idle_interactive gpu_too_much_memory"},
    {"time_oversized", "Too much time", time_oversized},
});

/// The rules that differ for a pod. A null one is silent: a pod has one node, may use more CPUs
/// than it requests, and starts no sooner for a shorter deadline.
constexpr auto kPodRules = std::to_array<std::pair<std::string_view, Found (*)(const Case&)>>({
    {"cpu_throttled", pod_throttled},
    {"low_cpu_use", pod_low_cpu_use},
    {"memory_oversized", pod_memory_oversized},
    {"too_many_threads", nullptr},
    {"cpu_contention", nullptr},
    {"gpu_oversized", nullptr},
    {"idle_nodes", nullptr},
    {"node_imbalance", nullptr},
    {"too_many_nodes", nullptr},
    {"serial_program", nullptr},
    {"time_oversized", nullptr},
});

Found try_rule(const Rule& rule, const Case& job) {
  const auto* own = std::ranges::find(kPodRules, rule.id, [](auto& row) { return row.first; });
  const auto find = job.pod && own != kPodRules.end() ? own->second : rule.find;
  return find != nullptr ? find(job) : std::nullopt;
}

}  // namespace

std::span<const std::string_view> finding_ids() {
  static const auto kIds = [] {
    std::array<std::string_view, kRules.size()> ids;
    std::ranges::transform(kRules, ids.begin(), &Rule::id);
    return ids;
  }();
  return kIds;
}

std::vector<Finding> examine(const Dossier& dossier, const Thresholds& thresholds,
                             const Prices& prices) {
  const Case job(dossier, thresholds);
  std::vector<Finding> findings;
  if (!(job.seconds >= std::max(thresholds.least_run_s, 1.0))) {
    return findings;
  }
  const auto is_found = [&](std::string_view id) {
    return std::ranges::count(findings, id, &Finding::id) > 0;
  };
  for (const Rule& rule : kRules) {
    if (std::ranges::any_of(split_words(rule.unless), is_found)) {
      continue;
    }
    if (Found found = try_rule(rule, job)) {
      found->id = rule.id;
      found->title = rule.title;
      findings.push_back(*std::move(found));
    }
  }
  std::ranges::stable_sort(findings, std::greater(), [&](const Finding& finding) {
    return std::pair(finding.kill_at.has_value(), finding.loss.cost(prices));
  });
  return findings;
}

}  // namespace jobfit::insight
