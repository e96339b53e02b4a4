#include "insight/gpu_split.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "job/gpu_types.h"

namespace jobfit::insight {

GpuSplit::GpuSplit(const std::optional<Site>& site) {
  if (site) {
    site_.gpu_memory = site->gpu_memory;
    for (const Partition& partition : site->partitions) {
      for (const NodeShape& node : partition.nodes) {
        for (const auto& [type, count] : node.gpus) {
          if (const auto size = site_.gpu_size(type)) {
            sizes_.insert(*size);
          }
        }
      }
    }
  }
  if (sizes_.empty()) {
    sizes_ = {Bytes(10 * kGiB), Bytes(20 * kGiB), Bytes(40 * kGiB), Bytes(80 * kGiB)};
  }
}

std::optional<Bytes> GpuSplit::held_by(const JobSummary& job) {
  auto type = types_.find(job.gpu_model);
  if (type == types_.end()) {
    type = types_.emplace(job.gpu_model, site_.gpu_size(job.gpu_model)).first;
  }
  if (!job.card_memory) {
    return type->second;
  }
  // The driver reports a little less than the size that a card is sold as.
  const auto is_sold_as = [&](Bytes size) {
    return *job.card_memory >= usable_gpu_memory(size) &&
           amount(*job.card_memory) <= 1.05 * amount(size);
  };
  if (type->second && is_sold_as(*type->second)) {
    return type->second;
  }
  const auto known = std::ranges::find_if(sizes_, is_sold_as);
  return known != sizes_.end() ? *known
                               : to_bytes(std::ceil(amount(*job.card_memory) / kGiB) * kGiB);
}

void GpuSplit::add(const JobSummary& job) {
  if (!(job.gpus > 0) || !(job.elapsed > Seconds(0))) {
    return;
  }
  const std::optional<Bytes> held = held_by(job);
  std::optional<Bytes> needed;
  if (job.gpus_used == 0 && !job.gpu_memory_need) {
    needed = Bytes(0);
  } else if (job.gpu_memory_need) {
    const auto fits = std::ranges::find_if(
        sizes_, [&](Bytes size) { return usable_gpu_memory(size) >= *job.gpu_memory_need; });
    needed = fits == sizes_.end() ? held : std::min(*fits, held.value_or(*fits));
  }
  GpuShare& share = shares_.try_emplace({held, needed}, GpuShare{held, needed}).first->second;
  ++share.jobs;
  share.gpu_seconds += amount(*job.gpus) * amount(*job.elapsed);
}

std::vector<GpuShare> GpuSplit::shares() const {
  std::vector<GpuShare> all;
  all.reserve(shares_.size());
  for (const auto& [sizes, share] : std::views::reverse(shares_)) {
    all.push_back(share);
  }
  return all;
}

}  // namespace jobfit::insight
