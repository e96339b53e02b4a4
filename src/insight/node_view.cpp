#include "insight/node_view.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "job/gaps.h"

namespace jobfit::insight {
namespace {

constexpr double kOfMillis = 0.001;
constexpr Millis kShortestRate(500);
constexpr std::array<ViewColumn, kMetrics> kColumns = {{
    {Metric::kMemory, "memory_bytes"},
    {Metric::kCache, "cache_bytes"},
    {Metric::kKernelPeak, "kernel_peak_bytes"},
    {Metric::kOomKills, "oom_kills"},
    {Metric::kCpu, "cpus", kOfMillis},
    {Metric::kThrottled, "throttled_cpus", kOfMillis},
    {Metric::kRunQueue, "waiting_threads", kOfMillis},
    {Metric::kThreads, "threads"},
    {Metric::kBlocked, "blocked_processes"},
    {Metric::kReadBytes, "read_bytes_per_s", 1},
    {Metric::kWriteBytes, "write_bytes_per_s", 1},
    {Metric::kReadOps, "reads_per_s", 1},
    {Metric::kWriteOps, "writes_per_s", 1},
    {Metric::kCpuPressure, "cpu_pressure", kOfMillis},
    {Metric::kMemoryPressure, "memory_pressure", kOfMillis},
    {Metric::kIoPressure, "io_pressure", kOfMillis},
    {Metric::kNodeCpuPressure, "node_cpu_pressure", kOfMillis},
    {Metric::kNodeMemoryPressure, "node_memory_pressure", kOfMillis},
    {Metric::kNodeIoPressure, "node_io_pressure", kOfMillis},
}};
static_assert(!kColumns.back().key.empty(), "each metric needs a column");

constexpr double kOfPercent = 0.01;
constexpr std::array<GpuColumn, kGpuColumns> kGpuTable = {{
    {GpuMetric::kBusy, "utilisation", kOfPercent},
    {GpuMetric::kMemory, "memory_bytes", 1, true},
    {GpuMetric::kProcesses, "processes", 1, true},
    {GpuMetric::kPower, "power_w", kOfMillis},
    {GpuMetric::kPowerLimit, "power_limit_w", kOfMillis},
    {GpuMetric::kClock, "clock_mhz"},
    {GpuMetric::kTemperature, "temperature_c", 1, true},
    {GpuMetric::kThrottle, "throttled"},
    {GpuMetric::kSmActive, "sm_activity", kOfPercent},
    {GpuMetric::kTensorActive, "tensor_activity", kOfPercent},
    {GpuMetric::kMemoryActive, "memory_activity", kOfPercent},
    {GpuMetric::kPcie, "pcie_bytes_per_s"},
    {GpuMetric::kNvlink, "nvlink_bytes_per_s"},
}};

double value_of(const GpuUse& use, const GpuColumn& column) {
  using namespace throttle;
  const auto& value = use[column.metric];
  if (value && column.metric == GpuMetric::kThrottle) {
    return (*value & (kPowerCap | kHardwareSlowdown | kSoftwareThermal | kHardwareThermal |
                      kPowerBrake)) != 0
               ? 1
               : 0;
  }
  return amount(value).value_or(NAN) * column.scale;
}

/// `kept` stands for `count` points, `more` included.
void merge_gpus(const NodeView::Point& more, double count, NodeView::Point& kept) {
  for (const auto& [uuid, values] : more.gpus) {
    auto& merged = kept.gpus.try_emplace(uuid, values).first->second;
    for (size_t place = 0; place < kGpuColumns; ++place) {
      const double step = (values[place] - merged[place]) / count;
      merged[place] = kGpuTable[place].peaks || std::isnan(step)
                          ? std::fmax(merged[place], values[place])
                          : merged[place] + step;
    }
  }
}

NodeView::Point unknown_at(Instant at) {
  NodeView::Point point{at};
  point.values.fill(NAN);
  return point;
}

}  // namespace

std::span<const ViewColumn> view_columns() {
  return kColumns;
}

std::span<const GpuColumn> gpu_columns() {
  return kGpuTable;
}

size_t column_of(GpuMetric metric) {
  return std::ranges::find(kGpuTable, metric, &GpuColumn::metric) - kGpuTable.begin();
}

double NodeView::Point::operator[](Metric metric) const {
  return values[std::ranges::find(kColumns, metric, &ViewColumn::metric) - kColumns.begin()];
}

void NodeView::add_gap(Instant from, Instant until) {
  gaps.emplace_back(from, until);
  if (until - from > Millis(1)) {
    points.push_back(unknown_at(from + (until - from) / 2));
  }
}

void NodeView::add_point(const Sample& sample, const Sample* before) {
  Point& point = points.emplace_back(unknown_at(sample.at));
  for (const GpuUse& use : sample.gpus) {
    std::ranges::transform(kGpuTable, point.gpus[use.uuid].begin(),
                           [&](const GpuColumn& column) { return value_of(use, column); });
  }
  for (size_t place = 0; place < kMetrics; ++place) {
    const auto& [metric, key, rate] = kColumns[place];
    const double value = amount(sample[metric]).value_or(NAN);
    const double rise = before == nullptr ? NAN : value - amount((*before)[metric]).value_or(NAN);
    if (rate == 0) {
      point.values[place] = value;
    } else if (before != nullptr && rise >= 0) {
      point.values[place] = rate * rise / amount(sample.at - before->at);
    }
  }
}

void NodeView::add(const Chunk& stream, bool from_start) {
  const std::vector<Instant> times = times_of(stream.samples);
  std::array<std::optional<int64_t>, kMetrics> latest;
  if (from_start) {
    latest.fill(0);
  }
  for (size_t place = 0; place < times.size(); ++place) {
    const Sample& sample = stream.samples[place];
    const bool joined = place > 0 && !follows_gap(times, place);
    if (joined) {
      watched += sample.at - times[place - 1];
    } else if (!points.empty()) {
      add_gap(points.back().at, sample.at);
    }
    // Counters tick, so a rate over an instant, as before a job's last sample, is noise.
    const bool too_soon = joined && place > 1 && sample.at - times[place - 1] < kShortestRate &&
                          !follows_gap(times, place - 1);
    add_point(sample, joined ? &stream.samples[place - (too_soon ? 2 : 1)] : nullptr);
    for (size_t metric = 0; metric < kMetrics; ++metric) {
      if (const auto& value = sample.values[metric]) {
        const int64_t rise = *value - std::exchange(latest[metric], value).value_or(*value);
        rises[metric] = rises[metric].value_or(0) + amount(std::max<int64_t>(rise, 0));
      }
    }
    for (const ProgramUse& use : sample.programs) {
      ProgramUse& sum = programs[use.name];
      sum = {use.name, std::min(sum.cpu + use.cpu, Millis(kMaxBytes)),
             std::max(sum.memory, use.memory)};
    }
  }
  steps.insert(steps.end(), stream.steps.begin(), stream.steps.end());
  samples += std::ssize(times);
  gpus.add(stream);
  ended = stream.last;
}

void NodeView::thin(size_t most) {
  if (points.size() <= most) {
    return;
  }
  const Instant first = points.front().at;
  const Millis width = (points.back().at - first) / static_cast<int64_t>(most) + Millis(1);
  std::vector<Point> kept;
  double count = 0;
  for (const Point& point : points) {
    if (kept.empty() || (point.at - first) / width != (kept.back().at - first) / width) {
      kept.push_back(point);
      count = 1;
    } else if (!std::ranges::all_of(point.values, [](double value) { return std::isnan(value); })) {
      Point& highest = kept.back();
      highest.at = point.at;
      merge_gpus(point, ++count, highest);
      std::ranges::transform(highest.values, point.values, highest.values.begin(),
                             [](double a, double b) { return std::fmax(a, b); });
    }
  }
  points = std::move(kept);
}

std::vector<NodeView> views_of(std::span<const Chunk> streams, Instant from) {
  std::vector<NodeView> views;
  for (const Chunk& stream : streams) {
    const auto free = std::ranges::find_if(views, [&](const NodeView& view) {
      return view.points.back().at < stream.samples.front().at;
    });
    (free == views.end() ? views.emplace_back() : *free).add(stream, from <= stream.stream.began);
  }
  return views;
}

}  // namespace jobfit::insight
