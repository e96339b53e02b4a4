#include "gpu/claim.h"

#include <algorithm>

#include "base/text.h"
#include "host/process.h"

namespace jobfit::gpu {
namespace {

constexpr size_t kMostClaimed = 512;
constexpr size_t kMostTasksAtOnce = 64;
/// The batch, extern and interactive steps have numbers from here on.
constexpr int64_t kFirstSpecialStep = 0xfffffff0;

using Devices = std::vector<const Device*>;

Devices devices_in(const std::vector<const Reading*>& cards) {
  Devices devices;
  for (const Reading* card : cards) {
    std::ranges::copy(devices_of(*card), std::back_inserter(devices));
  }
  return devices;
}

std::vector<Devices> orders_of(const std::vector<Reading>& readings, Order order) {
  std::vector<const Reading*> cards;
  cards.reserve(readings.size());
  for (const Reading& reading : readings) {
    cards.push_back(&reading);
  }
  std::vector<Devices> orders;
  if (order != Order::kMinor) {
    orders.push_back(devices_in(cards));
    // MIG instances have no Links, and may be listed after the cards that have.
    auto whole_first = cards;
    std::ranges::stable_sort(whole_first, {}, &Reading::mig);
    orders.push_back(devices_in(whole_first));
  }
  if (order != Order::kPci &&
      std::ranges::all_of(readings, [](const Reading& card) { return card.minor.has_value(); })) {
    std::ranges::stable_sort(cards, {}, &Reading::minor);
    orders.push_back(devices_in(cards));
  }
  return orders;
}

/// Empty if a place is beyond the list, which then is not the whole node's.
std::set<std::string> at_places(const std::set<int64_t>& places, const Devices& devices) {
  std::set<std::string> uuids;
  // Inside a job with ConstrainDevices, NVML shows the job's own GPUs and no others.
  const bool all = places.size() == devices.size();
  if (!all && *places.rbegin() >= std::ssize(devices)) {
    return uuids;
  }
  for (int64_t place = 0; place < std::ssize(devices); ++place) {
    if (all || places.contains(place)) {
      uuids.insert(devices[place]->use.uuid);
    }
  }
  return uuids;
}

bool is_uuid(std::string_view word) {
  return (word.starts_with("GPU-") || word.starts_with("MIG-")) && word.size() <= 96;
}

}  // namespace

bool add_claim(std::string_view environment, Claim& claim) {
  std::map<std::string_view, std::string_view> variables;
  while (!environment.empty()) {
    std::string_view value = take_until(environment, '\0');
    const std::string_view name = take_until(value, '=');
    variables.emplace(name, value);
  }
  const auto add_uuids = [&](std::string_view variable) {
    for (const auto word : split(variables[variable], ',')) {
      if (is_uuid(word) && claim.uuids.size() < kMostClaimed) {
        claim.uuids.emplace(word);
      }
    }
  };
  if (!variables.contains("SLURM_JOB_ID")) {
    if (!variables.contains("KUBERNETES_SERVICE_HOST")) {
      return false;
    }
    // NVIDIA's device plugin names the container's GPUs here, unless it is set to use CDI or
    // mounts.
    add_uuids("NVIDIA_VISIBLE_DEVICES");
    return true;
  }
  // A step inherits SLURM_JOB_GPUS from the batch script, which may be on another node.
  const bool in_step =
      parse_integer(variables["SLURM_STEP_ID"]).value_or(kFirstSpecialStep) < kFirstSpecialStep;
  for (const auto word : split(variables[in_step ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS"], ',')) {
    if (const auto place = parse_integer(word); place >= 0 && claim.places.size() < kMostClaimed) {
      claim.places.insert(*place);
    }
  }
  add_uuids("CUDA_VISIBLE_DEVICES");
  return true;
}

std::set<std::string> resolve(const Claim& claim, const std::vector<Reading>& cards, Order order,
                              const std::function<bool(const std::set<std::string>&)>& fits) {
  if (claim.uuids.size() >= claim.places.size()) {
    return claim.uuids;
  }
  std::vector<std::set<std::string>> candidates;
  for (const Devices& devices : orders_of(cards, order)) {
    candidates.push_back(at_places(claim.places, devices));
  }
  if (std::ranges::any_of(candidates, fits)) {
    std::erase_if(candidates, std::not_fn(fits));
  }
  std::set<std::string> held = candidates.empty() ? std::set<std::string>() : candidates.front();
  for (const auto& candidate : candidates) {
    std::erase_if(held, [&](const std::string& uuid) { return !candidate.contains(uuid); });
  }
  held.insert(claim.uuids.begin(), claim.uuids.end());
  return held;
}

bool ClaimCollector::aim_at(const std::vector<int>& tasks) {
  std::erase_if(read_, [&](int pid) { return std::ranges::count(tasks, pid) == 0; });
  unread_.clear();
  std::ranges::copy_if(tasks, std::back_inserter(unread_),
                       [&](int pid) { return !read_.contains(pid); });
  unread_.resize(std::min(unread_.size(), kMostTasksAtOnce));
  return !unread_.empty();
}

Status ClaimCollector::read(host::Pass /*pass*/, host::Findings& /*found*/) {
  for (const int pid : unread_) {
    // Until it calls exec, a task has slurmstepd's environment, and so is read again.
    const auto text = proc_->read_list(host::file_of(pid, "environ"));
    if (!text.ok() || add_claim(*text, claim_)) {
      read_.insert(pid);
    }
  }
  return {};
}

}  // namespace jobfit::gpu
