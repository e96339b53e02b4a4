#include "job/site.h"

#include <algorithm>

#include "job/gpu_types.h"

#include "base/text.h"

namespace jobfit {

const Partition* Site::find_partition(std::string_view name) const {
  const auto found = std::ranges::find(partitions, name, &Partition::name);
  return found == partitions.end() ? nullptr : &*found;
}

const Qos* Site::find_qos(std::string_view name) const {
  // Slurm keeps the names of QoS and accounts in lower case, and takes them in any.
  const auto found =
      std::ranges::find_if(qos, [&](const Qos& each) { return same_letters(each.name, name); });
  return found == qos.end() ? nullptr : &*found;
}

std::optional<Bytes> Site::gpu_size(std::string_view type) const {
  const auto given = gpu_memory.find(type);
  return given != gpu_memory.end() ? given->second : size_of_gpu_type(type);
}

std::string format_resource(std::string_view resource, double value) {
  return resource == "mem" ? format_size(to_bytes(value)) : format_number(value);
}

std::string resource_label(std::string_view resource) {
  constexpr std::string_view kTypedGpu = "gres/gpu:";
  if (resource.starts_with(kTypedGpu)) {
    return printable(resource.substr(kTypedGpu.size())) + " GPUs";
  }
  static const std::map<std::string_view, std::string_view> kLabels = {
      {"cpu", "CPUs"},
      {"mem", "memory"},
      {"node", "nodes"},
      {"gres/gpu", "GPUs"},
      {"billing", "billing units"}};
  const auto found = kLabels.find(resource);
  return printable(found == kLabels.end() ? resource : found->second);
}

}  // namespace jobfit
