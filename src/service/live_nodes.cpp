#include "service/live_nodes.h"

#include <algorithm>
#include <unordered_map>

#include "base/natural_order.h"
#include "base/text.h"
#include "formats/hostlist.h"
#include "job/container_id.h"
#include "service/pulses.h"

namespace jobfit::service {
namespace {

using Agent = LiveNode::Agent;

/// How far a node's clock may be behind the server's or the controller's.
constexpr Seconds kClockSkew(60);
/// A card that the node's reports have left out for so long has been taken out.
constexpr Seconds kCardLife(3600);

/// An agent need not know its cluster.
bool may_be_one(std::string_view a, std::string_view b) {
  return a.empty() || b.empty() || same_letters(a, b);
}

class NodeIndex {
 public:
  explicit NodeIndex(std::vector<LiveNode>& nodes) : nodes_(nodes) {}

  LiveNode* find(std::string_view cluster, std::string_view name) {
    for (auto [at, end] = places_.equal_range(name); at != end; ++at) {
      if (may_be_one(nodes_[at->second].cluster, cluster)) {
        return &nodes_[at->second];
      }
    }
    return nullptr;
  }

  LiveNode& add(std::string_view cluster, std::string_view name) {
    LiveNode* node = find(cluster, name);
    if (node == nullptr) {
      places_.emplace(name, nodes_.size());
      node = &nodes_.emplace_back(LiveNode{name});
    }
    node->cluster = node->cluster.empty() ? cluster : node->cluster;
    return *node;
  }

 private:
  std::vector<LiveNode>& nodes_;
  std::unordered_multimap<std::string_view, size_t> places_;
};

void place_job(const store::RunningJob& job, NodeIndex& index) {
  const auto place = [&](std::string_view host) {
    if (LiveNode* node = index.find(job.cluster, host)) {
      node->cluster = node->cluster.empty() ? job.cluster : node->cluster;
      node->jobs.push_back({&job});
    }
  };
  if (job.node_list.find_first_of("[,") == std::string::npos) {
    place(job.node_list);
  } else if (const auto hosts = formats::expand_hosts(job.node_list)) {
    std::ranges::for_each(*hosts, place);
  }
}

void add_pulse(Time now, LiveNode& node) {
  const store::NodePulse& pulse = *node.pulse;
  const Seconds patience = patience_with(pulse);
  // Of an agent with no heartbeat and nothing to tell, silence means nothing.
  node.agent = now - pulse.seen <= patience            ? Agent::kLive
               : pulse.interval || !pulse.jobs.empty() ? Agent::kSilent
                                                       : Agent::kNone;
  for (const store::JobPulse& each : pulse.jobs) {
    const bool fresh = node.agent == Agent::kLive && now - each.at <= patience + kClockSkew;
    const auto job = std::ranges::find_if(node.jobs, [&](const LiveJob& known) {
      return known.record != nullptr && known.record->number == each.job_id &&
             known.record->start <= each.began + kClockSkew;
    });
    // A container with no record is most often a service's, and will never have one.
    if (job == node.jobs.end() && fresh && !is_container_id(each.job_id)) {
      node.jobs.push_back({nullptr, &each, true});
    } else if (job != node.jobs.end() && (job->pulse == nullptr || job->pulse->at < each.at)) {
      *job = {job->record, &each, fresh};
    }
  }
}

void drop_removed_cards(LiveNode& node) {
  Instant latest;
  for (const LiveGpu& gpu : node.gpus) {
    latest = std::max(latest, gpu.card->card.at);
  }
  std::erase_if(node.gpus, [&](const LiveGpu& gpu) {
    return gpu.card->card.at < latest - kCardLife && gpu.card->card.flags.empty();
  });
}

/// `marks` are sorted.
void hold_gpus(const LiveJob& job, std::span<const store::StoredMark> marks, LiveNode& node) {
  for (const store::GpuPulse& use : job.pulse->gpus) {
    auto gpu = std::ranges::find_if(node.gpus, [&](const LiveGpu& each) {
      return (each.card != nullptr ? each.card->card.uuid : each.use->uuid) == use.uuid;
    });
    gpu = gpu == node.gpus.end() ? node.gpus.emplace(gpu) : gpu;
    *gpu = {gpu->card, job, &use};
    if (!job.fresh || job.record == nullptr) {
      continue;
    }
    for (const store::StoredMark& each :
         std::ranges::equal_range(marks, job.record->row, {}, &store::StoredMark::job)) {
      if (each.uuid == use.uuid) {
        gpu->marks.emplace_back(each.mark);
      }
    }
  }
}

void finish(const LiveCluster& cluster, const JobFilter& filter, LiveNode& node) {
  if (node.pulse != nullptr) {
    add_pulse(cluster.taken, node);
  }
  std::erase_if(node.jobs, [&](const LiveJob& job) {
    return !cluster.whole &&
           (job.record == nullptr ||
            !filter.admits({.user = job.record->user, .account = job.record->account}));
  });
  drop_removed_cards(node);
  for (const LiveJob& job : node.jobs) {
    if (job.pulse != nullptr) {
      hold_gpus(job, cluster.marks, node);
    }
  }
  std::erase_if(node.gpus, [&](const LiveGpu& gpu) { return !cluster.whole && !gpu.job; });
  for (LiveGpu& gpu : node.gpus) {
    if (gpu.card != nullptr && !gpu.card->card.flags.empty()) {
      gpu.marks.emplace_back("sick");
    }
  }
}

Status read_sources(store::Store& store, std::string_view only, LiveCluster& cluster) {
  store::Database& database = store.database();
  TRY_ASSIGN(const auto snapshot, store.snapshot());
  TRY_ASSIGN(cluster.slurm, store::read_slurm_nodes(database));
  TRY_ASSIGN(cluster.pulses, store::read_pulses(database, only));
  TRY_ASSIGN(cluster.cards, store::read_cards(database, only, cluster.taken - kFlagLife, false));
  TRY_ASSIGN(cluster.running, store::running_jobs(database));
  TRY_ASSIGN(cluster.marks, store::read_gpu_marks(database, std::nullopt));
  std::ranges::sort(cluster.marks);
  if (cluster.slurm && !only.empty()) {
    std::erase_if(cluster.slurm->nodes, [&](const auto& node) { return node.name != only; });
  }
  return {};
}

}  // namespace

Status LiveCluster::read(const Call& call, std::string_view only) {
  taken = current_time();
  whole = call.caller.role == Role::kAdmin || call.caller.role == Role::kFeed;
  TRY(read_sources(call.store, only, *this));
  NodeIndex index(nodes);
  for (size_t place = 0; slurm && place < slurm->nodes.size(); ++place) {
    index.add(slurm->cluster, slurm->nodes[place].name).slurm = &slurm->nodes[place];
  }
  for (const store::NodePulse& pulse : pulses) {
    LiveNode& node = index.add(pulse.cluster, pulse.node);
    node.pulse = node.pulse == nullptr || node.pulse->seen < pulse.seen ? &pulse : node.pulse;
  }
  for (const store::StoredCard& card : cards) {
    index.add(card.cluster, card.node).gpus.push_back({&card});
  }
  for (const store::RunningJob& job : running) {
    place_job(job, index);
  }
  const JobFilter filter{.audience = call.caller.audience()};
  for (LiveNode& node : nodes) {
    finish(*this, filter, node);
  }
  const std::vector<std::string> clusters = call.list("cluster");
  std::erase_if(nodes, [&](const LiveNode& node) {
    return (!whole && node.jobs.empty()) ||
           (!clusters.empty() && std::ranges::count(clusters, node.cluster) == 0);
  });
  std::ranges::sort(nodes, [](const LiveNode& a, const LiveNode& b) {
    return a.name != b.name ? std::is_lt(natural_order(a.name, b.name)) : a.cluster < b.cluster;
  });
  return {};
}

}  // namespace jobfit::service
