#include <algorithm>

#include "insight/finding_rules.h"

namespace jobfit::insight {
namespace {

/// A trend is not carried further than this many times the run so far.
constexpr double kFurthestTrend = 10;

/// In steps of five minutes, or of an hour beyond six.
Seconds rounded_limit(double seconds) {
  const double step = seconds > 6 * 3600 ? 3600 : 300;
  return to_seconds(std::ceil(seconds / step) * step);
}

/// The fewest nodes of this shape that hold what it needs.
double nodes_needed(const Case& job, const NodeShape& shape) {
  double gpus = 0;
  for (const auto& [type, count] : shape.gpus) {
    gpus +=
        job.job.request.gpu_model.empty() || type == job.job.request.gpu_model ? amount(count) : 0;
  }
  const double memory = amount(job.smaller_memory()).value_or(job.memory);
  if (std::isnan(job.cpus + memory)) {
    return INFINITY;
  }
  return std::ceil(std::max({job.cpus / amount(shape.cpus), memory / amount(shape.memory),
                             job.gpus > 0 ? job.gpus / gpus : 0}));
}

}  // namespace

Found memory_oversized(const Case& job) {
  const auto wanted = job.smaller_memory();
  if (!wanted) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("Its peak {} {} of the {} that it {}.",
                              job.running ? "so far is" : "was", size_text(job.peak_memory),
                              size_text(job.memory), job.running ? "holds" : "held"),
      .fix = job.advised_memory
                 ? "Ask for what the history of like jobs shows to be safe."
                 : "Ask for 30% more than the peak, and 64M a node. That is from this run "
                   "alone: a larger input may need more.",
      .sbatch_flags = job.cpu_options(0),
      .loss = {.memory_bytes = (job.memory - job.peak_memory) * job.seconds}};
}

Found time_oversized(const Case& job) {
  const double limit = amount(job.job.request.time_limit).value_or(NAN);
  const Seconds wanted = job.advised_time ? std::max(*job.advised_time, rounded_limit(job.seconds))
                                          : rounded_limit(2 * job.seconds);
  if (job.job.state != State::kCompleted || !(job.seconds < job.limits.time_used * limit) ||
      limit - amount(wanted) < job.limits.time_spare_s || amount(wanted) > 0.8 * limit) {
    return std::nullopt;
  }
  return Finding{.evidence = fmt::format("It ran for {} of its limit of {}.",
                                         span_text(job.seconds), span_text(limit)),
                 .fix = fmt::format("A shorter limit lets it start sooner, in gaps that the "
                                    "scheduler backfills. The limit below is {}.",
                                    job.advised_time ? "from the history of like jobs"
                                                     : "at least twice this one run"),
                 .sbatch_flags = {"--time=" + format_duration(wanted)},
                 .loss = {.time_limit = limit - job.seconds}};
}

Found too_many_nodes(const Case& job) {
  const auto best = std::ranges::min_element(job.shapes, {},
                                             [&](auto& shape) { return nodes_needed(job, shape); });
  if (best == job.shapes.end()) {
    return std::nullopt;
  }
  const double needed = std::max(nodes_needed(job, *best), 1.0);
  if (needed > 0.75 * job.node_count || needed > amount(best->count)) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format(
          "It had {} on {}. Nodes of its partition have {} and {}, so {} would hold it.",
          whole_of(job.cpus, "CPU"), whole_of(job.node_count, "node"), count_of(best->cpus, "CPU"),
          format_size(best->memory), whole_of(needed, "node")),
      .fix =
          "Pack it: its tasks then talk through memory, and whole nodes stay free for others. "
          "Options for each node, such as --mem and --ntasks-per-node, must grow to match.",
      .sbatch_flags = {fmt::format("--nodes={}", needed)},
      .loss = {.nodes = (job.node_count - needed) * job.seconds}};
}

Found memory_growth(const Case& job) {
  const double room = job.memory_ceiling / job.node_count;
  const auto time_left = [&](const NodeFacts& node) -> double {
    const auto& growth = node.growth;
    const bool notable =
        growth && growth->bytes_per_s * amount(node.until - growth->since) > 0.02 * room;
    return notable ? std::max(room - growth->bytes_now, 0.0) / growth->bytes_per_s : NAN;
  };
  const NodeFacts* node = job.worst([&](const NodeFacts& each) { return -time_left(each); });
  if (!job.running || node == nullptr || !node->growth) {
    return std::nullopt;
  }
  const MemoryTrend& growth = *node->growth;
  const double left = time_left(*node);
  const double to_limit = amount(job.job.request.time_limit).value_or(INFINITY) - job.seconds;
  if (left > to_limit || left > kFurthestTrend * job.seconds) {
    return std::nullopt;
  }
  const double at_limit = (growth.bytes_now + growth.bytes_per_s * to_limit) * job.node_count;
  return Finding{
      .evidence = fmt::format("Its memory{} is at {} of {}, and has risen by {} a minute for the "
                              "last {}. At that rate it is killed in {}.",
                              job.on(*node), size_text(growth.bytes_now), size_text(room),
                              size_text(growth.bytes_per_s * 60),
                              span_text(amount(node->until - growth.since)), span_text(left)),
      .fix =
          "Save its state now if it can, since a running job cannot be given more. Look for a list "
          "or a cache that grows with each step." +
          std::string(job.pod ? " Or raise resources.limits.memory." : "") +
          (std::isfinite(at_limit)
               ? fmt::format(" To reach its time limit, it would need {}.", size_text(at_limit))
               : ""),
      .loss = job.everything_for(job.seconds + left),
      .since = std::chrono::floor<Seconds>(growth.since),
      .kill_at = std::chrono::floor<Seconds>(node->until) + to_seconds(left)};
}

}  // namespace jobfit::insight
