
#include "insight/finding_rules.h"
#include "insight/pod_settings.h"

namespace jobfit::insight {
namespace {

/// Less than this, freed on a node, seldom lets another pod in.
constexpr double kLeastSpareCpus = 0.1;

}  // namespace

Found pod_throttled(const Case& job) {
  const NodeFacts* node = job.worst(Metric::kThrottled);
  if (node == nullptr || std::isnan(job.cpu_ceiling) ||
      node->mean(Metric::kThrottled) < job.limits.pressure) {
    return std::nullopt;
  }
  // The kernel adds up the time for which each CPU had threads that the quota held back.
  const double held_back = node->mean(Metric::kThrottled);
  const double wanted = std::fmax(
      std::fmin(node->mean(Metric::kCpu) + held_back, node->peak_threads), 1.5 * job.cpu_ceiling);
  return Finding{
      .evidence = fmt::format("Its limit of {} stopped its threads for {} seconds in each second, "
                              "while it kept {} busy on average.",
                              cpus_text(job.cpu_ceiling), format_number(held_back),
                              format_number(node->mean(Metric::kCpu))),
      .fix = fmt::format("Raise resources.limits.cpu to {}, or remove it, so that it may use CPUs "
                         "that are idle. If it starts a thread for each CPU of the node, tell it "
                         "to start fewer.",
                         cpu_quantity(wanted)),
      .sbatch_flags = {cpu_setting("limits", wanted)},
      .loss = {.cpu = held_back * node->watched}};
}

Found pod_low_cpu_use(const Case& job) {
  // A pod may go beyond its request, so that need not cover a short burst.
  const double wanted =
      std::fmax(1.25 * job.mean_cpus, std::fmin(job.peak_cpus, 1.5 * job.mean_cpus));
  if (job.gpus > 0 || !(job.mean_cpus < job.limits.cpu_used * job.cpus) ||
      job.cpus - wanted < kLeastSpareCpus) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("It requested {}, and {}.", cpus_text(job.cpus), job.busy_text()),
      .fix = fmt::format("Lower resources.requests.cpu to {}. It can still use more, up to its "
                         "limit, when the node has CPUs to spare.",
                         cpu_quantity(wanted)),
      .sbatch_flags = {cpu_setting("requests", wanted)},
      .loss = {.cpu = job.idle_cpu_seconds()}};
}

Found pod_memory_oversized(const Case& job) {
  Found found = memory_oversized(job);
  if (const auto wanted = job.smaller_memory(); found && wanted) {
    found->fix = fmt::format(
        "Lower resources.requests.memory to {}, which is {}. Only the limit kills, but a pod that "
        "is over its request is among the first to be evicted.",
        memory_quantity(amount(*wanted)),
        job.advised_memory ? "from the history of like jobs" : "from this run alone");
  }
  return found;
}

}  // namespace jobfit::insight
