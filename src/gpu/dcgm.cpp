#include "gpu/dcgm.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace jobfit::gpu {
namespace {

struct Field {
  std::string_view name;
  GpuMetric metric;
  /// From 0 to 1. The others are bytes a second, though some exporters call them counters.
  bool is_share;
};

constexpr auto kFields = std::to_array<Field>({
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", GpuMetric::kBusy, true},
    {"DCGM_FI_PROF_SM_ACTIVE", GpuMetric::kSmActive, true},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", GpuMetric::kTensorActive, true},
    {"DCGM_FI_PROF_DRAM_ACTIVE", GpuMetric::kMemoryActive, true},
    {"DCGM_FI_PROF_PCIE_TX_BYTES", GpuMetric::kPcie, false},
    {"DCGM_FI_PROF_PCIE_RX_BYTES", GpuMetric::kPcie, false},
    {"DCGM_FI_PROF_NVLINK_TX_BYTES", GpuMetric::kNvlink, false},
    {"DCGM_FI_PROF_NVLINK_RX_BYTES", GpuMetric::kNvlink, false},
});

/// DCGM's blanks start at 2^47 for doubles, and higher for 64 bits. Those of 32 bits are only the
/// sixteen from 0x7ffffff0, since a real rate passes 2 GB/s.
std::optional<int64_t> figure_of(const Field& field, std::string_view text) {
  const double value = parse_real(text).value_or(-1);
  if (value < 0 || value >= (field.is_share ? 1.05 : 0x1p47) ||
      (value >= 0x7ffffff0 && value <= 0x7fffffff)) {
    return std::nullopt;
  }
  return std::llround(field.is_share ? std::min(value, 1.0) * 100 : value);
}

using Labels = std::map<std::string_view, std::string_view>;

/// Takes `a="x",b="y"}` from the text. Escapes are passed over, not undone.
std::optional<Labels> take_labels(std::string_view& text) {
  Labels labels;
  while (!(text = trim(text)).starts_with('}')) {
    const std::string_view name = trim(take_until(text, '='));
    size_t end = 1;
    while (end < text.size() && text[end] != '"') {
      end += text[end] == '\\' ? 2 : 1;
    }
    if (!text.starts_with('"') || end >= text.size()) {
      return std::nullopt;
    }
    labels[name] = text.substr(1, end - 1);
    text = trim(text.substr(end + 1));
    text.remove_prefix(text.starts_with(',') ? 1 : 0);
  }
  text.remove_prefix(1);
  return labels;
}

}  // namespace

Result<DcgmFigures> parse_dcgm(std::string_view page) {
  // A GPU that pods share has the same figure once for each.
  std::map<DcgmFigures::key_type, std::map<const Field*, std::optional<int64_t>>> found;
  bool is_dcgm = false;
  while (!page.empty()) {
    std::string_view line = take_until(page, '\n');
    const std::string_view name = trim(take_until(line, '{'));
    is_dcgm = is_dcgm || name.starts_with("DCGM_");
    const auto* field = std::ranges::find(kFields, name, &Field::name);
    auto labels = field != kFields.end() ? take_labels(line) : std::nullopt;
    if (!labels) {
      continue;
    }
    const std::string_view uuid = (*labels)[labels->contains("UUID") ? "UUID" : "uuid"];
    const std::string_view instance = (*labels)["GPU_I_ID"];
    const auto words = split_words(line);
    if (!uuid.empty() && !words.empty() && (instance.empty() || parse_integer(instance))) {
      found[{std::string(uuid), parse_integer(instance)}][field] = figure_of(*field, words.front());
    }
  }
  if (!is_dcgm) {
    return fail("the page has none of dcgm-exporter's metrics");
  }
  DcgmFigures figures;
  for (auto& [key, values] : found) {
    GpuUse& use = figures[key];
    for (const Field& field : kFields) {
      use[field.metric] = 0;
    }
    // One way alone is not the sum of both.
    for (const Field& field : kFields) {
      auto& sum = use[field.metric];
      sum = sum && values[&field] ? std::optional(*sum + *values[&field]) : std::nullopt;
    }
  }
  return figures;
}

void add_dcgm(const DcgmFigures& figures, Reading& reading) {
  const auto add = [&](Device& device) {
    const auto found = figures.find({reading.card.use.uuid, device.instance});
    for (size_t metric = 0; found != figures.end() && metric < kGpuMetrics; ++metric) {
      auto& value = device.use.values[metric];
      value = value ? value : found->second.values[metric];
    }
  };
  add(reading.card);
  for (Device& device : reading.instances) {
    // Compute instances of one GPU instance have one figure between them.
    if (device.instance &&
        std::ranges::count(reading.instances, device.instance, &Device::instance) == 1) {
      add(device);
    }
  }
}

}  // namespace jobfit::gpu
