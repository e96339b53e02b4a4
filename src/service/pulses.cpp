#include "service/pulses.h"

#include <algorithm>
#include <cmath>

namespace jobfit::service {
namespace {

using store::JobPulse;
using store::NodePulse;

constexpr Seconds kLeastPatience(150);
/// An idle agent with no heartbeat pushes only its report on GPUs, every five minutes.
constexpr Seconds kPatienceForReports(600);
/// More than a node has CPUs.
constexpr size_t kMostJobs = 2048;

store::GpuPulse gpu_pulse(const GpuUse& use) {
  using enum GpuMetric;
  return {use.uuid,         use.uuid.starts_with("MIG") ? use.model : "",
          use[kBusy],       use[kMemory],
          use[kMemorySize], use[kTemperature],
          use[kPower]};
}

/// Rates run from the last push if that was recent, and else from the chunk's first sample.
void advance(const Chunk& chunk, Seconds patience, JobPulse& job) {
  const Sample& last = chunk.samples.back();
  const Sample& first =
      *std::ranges::lower_bound(chunk.samples, last.at - patience, {}, &Sample::at);
  const bool follows = last.at - job.at <= patience;
  const double seconds = amount(last.at - (follows ? job.at : first.at));
  for (size_t place = 0; place < JobPulse::kCounters.size(); ++place) {
    const Metric metric = JobPulse::kCounters[place];
    const auto before = follows ? job.counters[place] : first[metric];
    job.rates[place].reset();
    if (before && last[metric] >= before && seconds > 0) {
      job.rates[place] =
          std::llround(std::min(amount(*last[metric] - *before) / seconds, amount(kMaxCount)));
    }
    job.counters[place] = last[metric];
  }
  job.job_id = chunk.stream.job_id;
  job.at = last.at;
  job.memory = last[Metric::kMemory] ? std::optional(Bytes(*last[Metric::kMemory])) : std::nullopt;
  job.gpus.clear();
  std::ranges::transform(last.gpus, std::back_inserter(job.gpus), gpu_pulse);
}

void add_chunk(const Chunk& chunk, NodePulse& pulse) {
  std::vector<JobPulse>& jobs = pulse.jobs;
  auto job = std::ranges::find(jobs, chunk.stream.id, &JobPulse::stream);
  if (chunk.last && job != jobs.end()) {
    jobs.erase(job);
  }
  if (chunk.last || chunk.samples.empty()) {
    return;
  }
  if (job == jobs.end()) {
    if (jobs.size() == kMostJobs) {
      jobs.erase(std::ranges::min_element(jobs, {}, &JobPulse::at));
    }
    job = jobs.insert(jobs.end(), {.stream = chunk.stream.id, .began = chunk.stream.began});
  }
  if (chunk.samples.back().at > job->at) {
    advance(chunk, patience_with(pulse), *job);
  }
}

/// A stream's end is lost if the node dies, and a chunk may come again after it.
void drop_stale(NodePulse& pulse) {
  const Instant before = pulse.seen - 4 * patience_with(pulse);
  std::erase_if(pulse.jobs, [&](const JobPulse& job) { return job.at < before; });
}

}  // namespace

Seconds patience_with(const NodePulse& pulse) {
  return pulse.interval       ? std::max(kLeastPatience, 4 * *pulse.interval)
         : pulse.jobs.empty() ? kPatienceForReports
                              : kLeastPatience;
}

Status note_pulses(store::Database& database, const Batch& batch,
                   const std::optional<net::Heartbeat>& heartbeat, Time now) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Chunk*>> nodes;
  if (heartbeat) {
    nodes.try_emplace({heartbeat->cluster, heartbeat->node});
  }
  for (const Chunk& chunk : batch) {
    if (chunk.stream.observer == Stream::Observer::kAgent) {
      nodes[{chunk.stream.cluster, chunk.stream.node}].push_back(&chunk);
    }
  }
  for (const auto& [key, chunks] : nodes) {
    const auto [cluster, node] = key;
    TRY_ASSIGN(auto known, store::read_pulses(database, node));
    const auto found = std::ranges::find(known, cluster, &NodePulse::cluster);
    NodePulse pulse = found != known.end() ? std::move(*found)
                                           : NodePulse{std::string(cluster), std::string(node)};
    pulse.seen = now;
    pulse.interval =
        heartbeat && heartbeat->node == node ? std::optional(heartbeat->interval) : std::nullopt;
    for (const Chunk* chunk : chunks) {
      if (chunk->cards.empty()) {
        add_chunk(*chunk, pulse);
      }
    }
    drop_stale(pulse);
    TRY(store::save_pulse(database, pulse));
  }
  return {};
}

store::SlurmNodes slurm_nodes_of(const std::string& cluster, Time taken,
                                 std::span<const slurm::WatchedNode> watched) {
  store::SlurmNodes all{cluster, taken};
  all.nodes.reserve(watched.size());
  for (const slurm::WatchedNode& each : watched) {
    const NodeLoad& load = each.load;
    store::SlurmNode& node = all.nodes.emplace_back(store::SlurmNode{
        load.name, load.state, load.note, load.usable, each.partitions, each.cpus, each.memory});
    // sinfo counts no CPU as idle on a node that is out of service.
    if (const auto idle = load.free.find("cpu");
        idle != load.free.end() && each.cpus && load.usable) {
      node.allocated_cpus = std::max<int64_t>(*each.cpus - std::llround(idle->second), 0);
    }
    if (const auto free = load.free.find("mem"); free != load.free.end() && each.memory) {
      node.allocated_memory = to_bytes(amount(*each.memory) - free->second);
    }
  }
  return all;
}

}  // namespace jobfit::service
