#include "agent/metrics.h"

namespace jobfit::agent {
namespace {

using formats::PrometheusText;
using Labels = PrometheusText::Labels;
using Rows = std::map<Labels, const GpuUse*>;

struct Gauge {
  GpuMetric metric;
  /// After "jobfit_job_gpu_" or "jobfit_node_gpu_".
  std::string_view name;
  /// A value is multiplied by the first and divided by the second.
  double times;
  double over;
  std::string_view help;
};

constexpr auto kGauges = std::to_array<Gauge>({
    {GpuMetric::kBusy, "busy_ratio", 1, 100, "The share of time in which any kernel ran."},
    {GpuMetric::kMemory, "memory_bytes", 1, 1, "GPU memory that processes hold."},
    {GpuMetric::kMemorySize, "memory_size_bytes", 1, 1, "All the memory that the GPU has."},
    {GpuMetric::kProcesses, "processes", 1, 1, "Processes on the GPU."},
    {GpuMetric::kPower, "power_watts", 1, 1000, "Power drawn."},
    {GpuMetric::kPowerLimit, "power_limit_watts", 1, 1000, "The power limit in force."},
    {GpuMetric::kClock, "clock_hertz", 1e6, 1, "The SMs' clock."},
    {GpuMetric::kTopClock, "top_clock_hertz", 1e6, 1, "The SMs' highest clock."},
    {GpuMetric::kTemperature, "temperature_celsius", 1, 1, "The die's temperature."},
    {GpuMetric::kThrottle, "throttle_reasons", 1, 1, "NVML's mask of why the clock is held down."},
    {GpuMetric::kSmActive, "sm_active_ratio", 1, 100, "The share of SMs in use."},
    {GpuMetric::kTensorActive, "tensor_active_ratio", 1, 100, "The share of tensor cores in use."},
    {GpuMetric::kMemoryActive, "memory_active_ratio", 1, 100,
     "The share of memory bandwidth in use."},
    {GpuMetric::kPcie, "pcie_bytes_per_second", 1, 1, "PCIe traffic, both ways."},
    {GpuMetric::kNvlink, "nvlink_bytes_per_second", 1, 1, "NVLink traffic, both ways."},
});

struct Damage {
  std::optional<int64_t> gpu::Reading::*figure;
  std::string_view name;
  std::string_view help;
};

constexpr auto kDamage = std::to_array<Damage>({
    {&gpu::Reading::uncorrected_errors, "jobfit_node_gpu_uncorrectable_errors",
     "Uncorrectable memory errors since the driver was loaded."},
    {&gpu::Reading::retired_pages, "jobfit_node_gpu_retired_pages",
     "Pages retired for uncorrectable errors."},
    {&gpu::Reading::remapped_rows, "jobfit_node_gpu_remapped_rows",
     "Rows remapped for uncorrectable errors."},
});

void add_gauges(PrometheusText& text, std::string_view prefix, const Rows& rows) {
  for (const Gauge& gauge : kGauges) {
    text.gauge(fmt::format("{}{}", prefix, gauge.name), gauge.help);
    for (const auto& [labels, use] : rows) {
      if (const auto value = (*use)[gauge.metric]) {
        text.add(amount(*value) * gauge.times / gauge.over, labels);
      }
    }
  }
}

Labels with(Labels labels, std::string_view name, const std::string& value) {
  labels.emplace_back(name, value);
  return labels;
}

}  // namespace

void add_gpu_metrics(PrometheusText& text, const Snapshot& snapshot, const JobRows& jobs) {
  Rows held;
  for (const auto& [labels, sample] : jobs) {
    for (const GpuUse& use : sample->gpus) {
      held.emplace(with(labels, "uuid", use.uuid), &use);
    }
  }
  add_gauges(text, "jobfit_job_gpu_", held);

  const auto labels_of = [&](const std::string& uuid) {
    return Labels{{"node", snapshot.node_name}, {"uuid", uuid}};
  };
  Rows devices;
  std::map<Labels, const gpu::Reading*> cards;
  text.gauge("jobfit_node_gpu_info", "A card or MIG instance, and the card that it is part of.");
  for (const gpu::Reading& reading : snapshot.readings) {
    const auto add = [&](const GpuUse& use) {
      if (!use.uuid.empty() && devices.emplace(labels_of(use.uuid), &use).second) {
        text.add(
            1, with(with(labels_of(use.uuid), "model", use.model), "card", reading.card.use.uuid));
      }
    };
    add(reading.card.use);
    for (const gpu::Device& instance : reading.instances) {
      add(instance.use);
    }
    cards.emplace(labels_of(gpu::name_of(reading)), &reading);
  }
  add_gauges(text, "jobfit_node_gpu_", devices);
  for (const Damage& damage : kDamage) {
    text.gauge(damage.name, damage.help);
    for (const auto& [labels, reading] : cards) {
      if (const auto value = reading->*damage.figure) {
        text.add(amount(*value), labels);
      }
    }
  }
  text.gauge("jobfit_node_gpu_flag", "A sign that a card is sick, which held within the last day.");
  for (const Card& card : snapshot.cards) {
    for (const GpuFlag& flag : card.flags) {
      text.add(1, with(labels_of(card.uuid), "kind", flag.kind));
    }
  }
}

}  // namespace jobfit::agent
