#include "gpu/ledger.h"

#include <algorithm>
#include <cmath>

#include "host/pods.h"
#include "host/process.h"

namespace jobfit::gpu {
namespace {

/// For how long a reading stands in for one that has not come.
constexpr Millis kFreshness(5000);
constexpr int kDeepestDescent = 256;

/// What the card does as a whole, and cannot be split among those who share it.
constexpr std::array kActivity = {GpuMetric::kBusy,         GpuMetric::kSmActive,
                                  GpuMetric::kTensorActive, GpuMetric::kMemoryActive,
                                  GpuMetric::kPcie,         GpuMetric::kNvlink};

bool is_peak(GpuMetric metric) {
  return metric == GpuMetric::kMemory || metric == GpuMetric::kProcesses;
}

bool is_mean(GpuMetric metric) {
  return metric == GpuMetric::kPower || std::ranges::count(kActivity, metric) > 0;
}

}  // namespace

OwnerOf owners_by_cgroup(host::SharedFolder proc, host::SharedFolder cgroups,
                         std::shared_ptr<const Containers> containers) {
  return [proc = std::move(proc), cgroups = std::move(cgroups),
          containers = std::move(containers)](int pid) -> std::optional<Owner> {
    const auto membership = proc->read(host::file_of(pid, "cgroup"));
    // A process that is exiting has left its cgroup, and may still be on the GPU.
    const auto stat = host::read_stat(*proc, pid);
    if (!membership.ok() || !stat.ok() || stat->resident_pages == 0) {
      return std::nullopt;
    }
    if (const auto job = host::find_job_of_process(*cgroups, *membership)) {
      return job->inode;
    }
    const auto container = containers->find(host::container_of_process(*membership));
    return container != containers->end() ? container->second : kOutsider;
  };
}

OwnerOf owners_by_descent(host::SharedFolder proc, int top) {
  return [proc = std::move(proc), top](int pid) -> std::optional<Owner> {
    for (int depth = 0; depth < kDeepestDescent && pid > 1; ++depth) {
      const auto stat = host::read_stat(*proc, pid);
      if (!stat.ok()) {
        return depth == 0 ? std::nullopt : std::optional(kOutsider);
      }
      pid = stat->parent;
      if (pid == top) {
        return top;
      }
    }
    return kOutsider;
  };
}

void Ledger::Tally::add(const GpuUse& use, Millis span, Deadline now) {
  latest = use;
  latest_at = now;
  const double weight = amount(std::max(span, Millis(1)));
  for (size_t place = 0; place < kGpuMetrics; ++place) {
    const auto metric = static_cast<GpuMetric>(place);
    if (!use[metric]) {
      continue;
    }
    double& sum = sums[place];
    const double value = amount(*use[metric]);
    if (is_mean(metric)) {
      sum += value * weight;
    } else if (metric == GpuMetric::kThrottle) {
      sum = amount(std::llround(sum) | *use[metric]);
    } else {
      sum = is_peak(metric) ? std::max(sum, value) : value;
    }
    weights[place] = is_mean(metric) ? weights[place] + weight : 1;
  }
}

void Ledger::identify(const Device& device) {
  if (!device.processes) {
    return;
  }
  Owners& known = owners_[device.use.uuid];
  Owners found;
  for (const Process& process : *device.processes) {
    const auto owner = owner_of_(process.pid);
    found[process.pid] = owner ? owner : known[process.pid];
  }
  known = std::move(found);
}

/// By the processes of another job.
bool Ledger::is_taken(const std::string& uuid, Owner owner) const {
  const auto owners = owners_.find(uuid);
  return owners != owners_.end() && std::ranges::any_of(owners->second, [&](const auto& each) {
           return each.second.value_or(kOutsider) != kOutsider && each.second != owner;
         });
}

void Ledger::resolve_claim(Owner owner, Account& account, const std::vector<Reading>& cards) const {
  const auto taken = [&](const std::string& uuid) { return is_taken(uuid, owner); };
  account.claimed = resolve(account.claim, cards, order_, [&](const std::set<std::string>& uuids) {
    return std::ranges::none_of(uuids, taken) &&
           std::ranges::all_of(account.tallies, [&](const auto& each) {
             return !each.second.proven || uuids.contains(each.first);
           });
  });
  std::erase_if(account.claimed, taken);
}

GpuUse Ledger::share_of(const Device& device, Owner owner, size_t holders) const {
  GpuUse use = device.use;
  std::vector<Process> own;
  bool has_others = false;
  bool has_unseen = !device.processes;
  for (const Process& process : device.processes.value_or(std::vector<Process>())) {
    const auto whose = owners_.at(use.uuid).at(process.pid);
    if (whose == owner) {
      own.push_back(process);
    } else if (whose.value_or(kOutsider) != kOutsider || !process.graphics) {
      // A display server does not count as company.
      (whose ? has_others : has_unseen) = true;
    }
  }
  // Processes that cannot be placed are most likely those of the only holder.
  const bool is_blind = own.empty() && has_unseen;
  const bool is_shared = has_others || (is_blind ? holders > 1 : has_unseen);
  use[GpuMetric::kMemory] = is_blind ? std::nullopt : memory_of(own);
  use[GpuMetric::kProcesses] = is_blind ? std::nullopt : std::optional(std::ssize(own));
  const bool is_idle = own.empty() && !is_blind;
  for (const GpuMetric metric : kActivity) {
    if (is_idle) {
      use[metric] = use[metric] || metric == GpuMetric::kBusy ? std::optional(0) : std::nullopt;
    } else if (is_shared) {
      use[metric].reset();
    }
  }
  if (is_shared || (is_idle && holders > 1)) {
    use[GpuMetric::kPower].reset();
  }
  return use;
}

void Ledger::charge(const Device& device, Millis span, Deadline now) {
  const std::string& uuid = device.use.uuid;
  std::vector<std::pair<Owner, Tally*>> holders;
  for (auto& [owner, account] : accounts_) {
    const auto tally = account.tallies.find(uuid);
    if (account.claimed.contains(uuid) ||
        (tally != account.tallies.end() && tally->second.proven)) {
      holders.emplace_back(owner, &account.tallies[uuid]);
    } else if (tally != account.tallies.end()) {
      account.tallies.erase(tally);
    }
  }
  for (const auto& [owner, tally] : holders) {
    tally->add(share_of(device, owner, holders.size()), span, now);
  }
}

void Ledger::add(const std::vector<Reading>& readings, const std::vector<Reading>& cards,
                 Deadline now) {
  for (const Reading& reading : readings) {
    auto devices = devices_of(reading);
    std::erase_if(devices, [](const Device* device) { return device->use.uuid.empty(); });
    for (const Device* device : devices) {
      identify(*device);
      for (const auto& [pid, owner] : owners_[device->use.uuid]) {
        if (const auto account = accounts_.find(owner.value_or(kOutsider));
            account != accounts_.end()) {
          account->second.tallies[device->use.uuid].proven = true;
        }
      }
    }
    for (auto& [owner, account] : accounts_) {
      if (!cards.empty()) {
        resolve_claim(owner, account, cards);
      }
    }
    for (const Device* device : devices) {
      charge(*device, reading.span, now);
    }
  }
}

std::vector<GpuUse> Ledger::take(Owner owner, Deadline now) {
  std::vector<GpuUse> uses;
  const auto account = accounts_.find(owner);
  if (account == accounts_.end()) {
    return uses;
  }
  for (auto& [uuid, tally] : account->second.tallies) {
    GpuUse use{uuid, tally.latest.model};
    for (size_t place = 0; place < kGpuMetrics; ++place) {
      if (tally.weights[place] > 0) {
        use.values[place] = std::llround(tally.sums[place] / tally.weights[place]);
      } else if (now - tally.latest_at <= kFreshness) {
        use.values[place] = tally.latest.values[place];
      }
    }
    tally.sums = tally.weights = {};
    uses.push_back(std::move(use));
  }
  return uses;
}

}  // namespace jobfit::gpu
