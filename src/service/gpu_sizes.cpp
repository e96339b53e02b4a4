#include "service/gpu_sizes.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "job/gpu_types.h"
#include "policy/demand.h"

namespace jobfit::service {

using predict::known;
using predict::kUnknown;

double GpuType::usable() const {
  return known(kind.size) ? amount(usable_gpu_memory(to_bytes(kind.size))) : kUnknown;
}

GpuType GpuSizes::named(const std::string& name) const {
  GpuType type{name, predict::gpu_kind(name)};
  if (site != nullptr && site->gpu_memory.contains(name)) {
    type.kind.size = static_cast<float>(amount(site->gpu_memory.at(name)));
    return type;
  }
  constexpr auto kLabel = predict::Label::kGpuModel;
  const uint64_t label = predict::ask_of({.gpu_model = name}, Time(), false).label(kLabel);
  double least = kUnknown;
  bool outgrown = false;
  for (const predict::Run* run : neighbours.finished_in(Circle::kKind)) {
    if (run->ask.label(kLabel) == label) {
      outgrown = outgrown || run->gpu_peak > type.kind.size;
      // A run that no series measured has only the size of the name.
      least = run->gpu_sampled ? least : std::fmin(least, run->gpu_size);
    }
  }
  type.kind.size = known(least) || outgrown ? static_cast<float>(least) : type.kind.size;
  return type;
}

std::vector<GpuType> GpuSizes::on_offer() const {
  std::set<std::string> names;
  for (const Partition& partition : site->partitions) {
    for (const NodeShape& node : partition.nodes) {
      for (const auto& [name, count] : node.gpus) {
        names.insert(name);
      }
    }
  }
  std::vector<GpuType> types;
  for (const std::string& name : names) {
    if (GpuType type = named(name); !name.empty() && known(type.kind.size)) {
      types.push_back(std::move(type));
    }
  }
  std::ranges::stable_sort(
      types, {}, [](const GpuType& type) { return std::pair(type.kind.size, type.kind.share); });
  return types;
}

GpuType GpuSizes::least_for(const Request& request) const {
  if (!request.gpu_model.empty()) {
    return named(request.gpu_model);
  }
  std::vector<GpuType> types;
  for (const std::string_view name : split(request.partition, ',')) {
    const Partition* partition = site != nullptr ? site->find_partition(name) : nullptr;
    for (const NodeShape& node :
         partition != nullptr ? std::span(partition->nodes) : std::span<const NodeShape>()) {
      for (const auto& [type, count] : node.gpus) {
        if (count > 0 && policy::has_features(node, request.features) != false) {
          types.push_back(named(type));
        }
      }
    }
  }
  if (types.empty()) {
    return {"", usual_for(request)};
  }
  return std::ranges::min(
      types, {}, [](const GpuType& type) { return known(type.kind.size) ? type.kind.size : 0; });
}

predict::GpuKind GpuSizes::usual_for(const Request& request) const {
  const predict::Runs& runs = neighbours.finished_in(Circle::kKind);
  const auto latest = std::ranges::find_if(runs, known, &predict::Run::gpu_size);
  if (!request.gpu_model.empty() || latest == runs.end()) {
    return named(request.gpu_model).kind;
  }
  predict::GpuKind kind = (*latest)->ask.gpu;
  kind.size = static_cast<float>((*latest)->gpu_size);
  return kind;
}

}  // namespace jobfit::service
