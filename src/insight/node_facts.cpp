#include "insight/node_facts.h"

#include <algorithm>

namespace jobfit::insight {
namespace {

using Point = NodeView::Point;
using Points = std::span<const Point>;

/// Bytes a second. Older agents count slurmstepd's own reads of /proc as the job's.
constexpr double kQuietReads = 256 * kKiB;
constexpr double kQuietWrites = 4 * kKiB;

/// A point stands for the time since the one before.
double span_at(Points points, size_t place) {
  return place == 0 ? 0 : amount(points[place].at - points[place - 1].at);
}

template <class Value>
double mean_of(Points points, Value value) {
  double sum = 0;
  double seconds = 0;
  for (size_t place = 1; place < points.size(); ++place) {
    if (const double each = value(points[place]); !std::isnan(each)) {
      sum += each * span_at(points, place);
      seconds += span_at(points, place);
    }
  }
  return seconds > 0 ? sum / seconds : NAN;
}

/// The highest mean over stretches that follow each other, each at least this long.
template <class Value>
double highest_mean(Points points, double stretch, Value value) {
  double highest = NAN;
  for (size_t first = 0, last = 1; last < points.size(); ++last) {
    if (amount(points[last].at - points[first].at) >= stretch) {
      highest = std::fmax(highest, mean_of(points.subspan(first, last - first + 1), value));
      first = last;
    }
  }
  return std::fmax(highest, mean_of(points, value));
}

/// The last points that all pass the test, after one that marks their start.
template <class Test>
Points tail_of(Points points, Test test) {
  size_t first = points.size() - 1;
  while (first > 0 && test(points[first])) {
    --first;
  }
  return points.subspan(first);
}

double length_of(Points points) {
  return amount(points.back().at - points.front().at);
}

double highest(Points points, Metric metric) {
  double most = NAN;
  for (const Point& point : points) {
    most = std::fmax(most, point[metric]);
  }
  return most;
}

double blocked_at(const Point& point) {
  return point[Metric::kBlocked] > 1 ? 1 : point[Metric::kBlocked];
}

/// The kernel's pressure leaves out waits for network file systems, and version 1 of cgroups has
/// none of a job's own. A watcher that shares the job's CPU finds it blocked too seldom. So the
/// node's pressure counts for a job that is seen blocked at times, as far as the job was asleep.
void add_stalls(Points points, NodeFacts& facts) {
  using enum Metric;
  const bool has_own = !std::isnan(facts.mean(kIoPressure));
  const bool blocks = mean_of(points, blocked_at) >= 0.05;
  const auto for_io = [&](const Point& point) {
    const double asleep = 1 - point[kCpu] - std::fmax(point[kRunQueue], 0);
    return std::fmax(blocked_at(point), has_own  ? point[kIoPressure]
                                        : blocks ? std::min(point[kNodeIoPressure], asleep)
                                                 : NAN);
  };
  // Reading back what was evicted counts as pressure of both kinds.
  const auto for_memory = [&](const Point& point) {
    return !std::isnan(point[kMemoryPressure])
               ? point[kMemoryPressure]
               : for_io(point) * (point[kNodeMemoryPressure] > point[kNodeIoPressure] / 4 ? 1 : 0);
  };
  facts.io_stall = mean_of(points, for_io);
  facts.memory_stall = mean_of(points, for_memory);
  const auto while_stalled = [&](Metric metric) {
    return mean_of(points, [&](const Point& point) { return point[metric] * for_memory(point); }) /
           facts.memory_stall;
  };
  facts.stalled_need = while_stalled(kMemory);
  facts.stalled_charge = facts.stalled_need + while_stalled(kCache);
}

GpuFacts gpu_facts(const GpuTotals& totals, Points points, double idle) {
  const auto reader = [&](GpuMetric metric) {
    return [&, column = column_of(metric)](const Point& point) -> double {
      const auto gpu = point.gpus.find(totals.uuid);
      return gpu == point.gpus.end() ? NAN : gpu->second[column];
    };
  };
  const auto busy = reader(GpuMetric::kBusy);
  const auto power = reader(GpuMetric::kPower);
  const auto limit = reader(GpuMetric::kPowerLimit);
  const auto bandwidth = reader(GpuMetric::kMemoryActive);
  GpuFacts facts{totals, mean_of(points, busy), highest_mean(points, length_of(points) / 5, busy)};
  facts.idle_tail =
      length_of(tail_of(points, [&](const Point& point) { return busy(point) < idle; }));
  // A collective that waits for ever is a running kernel that moves no data and draws little power.
  const Points spinning = tail_of(points, [&](const Point& point) {
    return busy(point) >= 0.95 && (std::isnan(bandwidth(point)) ? power(point) < 0.35 * limit(point)
                                                                : bandwidth(point) < 0.01);
  });
  facts.spinning_watts = mean_of(spinning, power);
  // So is a stream of tiny kernels. Without DCGM, only a fall from higher power tells them apart.
  const Points before = points.first(points.size() - spinning.size() + 1);
  if (!std::isnan(bandwidth(points.back())) ||
      highest_mean(before, length_of(before) / 5, power) > 1.3 * facts.spinning_watts) {
    facts.spinning_tail = length_of(spinning);
  }
  return facts;
}

/// It goes by the least of each quarter, so that buffers which come and go do not count.
std::optional<MemoryTrend> growth_of(Points points) {
  constexpr size_t kParts = 4;
  const Instant since = points.front().at + (points.back().at - points.front().at) / 2;
  const Millis part = (points.back().at - since) / static_cast<int64_t>(kParts) + Millis(1);
  std::array<double, kParts> floors{NAN, NAN, NAN, NAN};
  std::array<Instant, kParts> times{};
  double now = NAN;
  for (const Point& point : points) {
    const double memory = point[Metric::kMemory];
    if (point.at < since || std::isnan(memory)) {
      continue;
    }
    const size_t place = (point.at - since) / part;
    if (!(memory >= floors[place])) {
      floors[place] = memory;
      times[place] = point.at;
    }
    now = place + 1 == kParts ? std::fmax(now, memory) : now;
  }
  const double rise = floors.back() - floors.front();
  for (size_t place = 1; place < kParts; ++place) {
    if (!(floors[place] - floors[place - 1] > std::fabs(rise) / 8)) {
      return std::nullopt;
    }
  }
  return MemoryTrend{since, rise / amount(times.back() - times.front()), now};
}

}  // namespace

NodeFacts facts_of(const std::string& node, const NodeView& view, const Thresholds& thresholds) {
  const Points points = view.points;
  NodeFacts facts{.node = node, .until = points.back().at, .watched = amount(view.watched)};
  for (const ViewColumn& column : view_columns()) {
    facts.means[static_cast<size_t>(column.metric)] =
        mean_of(points, [&](const Point& point) { return point[column.metric]; });
  }
  facts.peak_cpus = highest_mean(points, 5, [](const Point& point) { return point[Metric::kCpu]; });
  facts.peak_memory = highest(points, Metric::kMemory);
  facts.peak_threads = highest(points, Metric::kThreads);
  add_stalls(points, facts);

  const size_t busy = column_of(GpuMetric::kBusy);
  const auto is_silent = [](const Point& point) {
    return !std::isnan(point[Metric::kCpu]) && !(point[Metric::kWriteBytes] > kQuietWrites);
  };
  const auto is_quiet = [&](const Point& point) {
    return point[Metric::kCpu] < thresholds.idle && is_silent(point) &&
           !(point[Metric::kReadBytes] > kQuietReads) &&
           std::ranges::all_of(point.gpus,
                               [&](auto& gpu) { return gpu.second[busy] < thresholds.idle; });
  };
  for (size_t place = 1; place < points.size(); ++place) {
    facts.quiet += is_quiet(points[place]) ? span_at(points, place) : 0;
  }
  // The last samples of a job that has ended show its own clearing up.
  Points running = points;
  while (view.ended && running.size() > 2 && points.back().at - running.back().at < Seconds(1)) {
    running = running.first(running.size() - 1);
  }
  facts.quiet_tail = length_of(tail_of(running, is_quiet));
  facts.silent_tail = length_of(tail_of(running, is_silent));
  facts.growth = growth_of(points);
  for (const GpuTotals& totals : view.gpus.totals()) {
    facts.gpus.push_back(gpu_facts(totals, running, thresholds.idle));
  }

  for (const auto& [name, use] : view.programs) {
    facts.programs.push_back(name);
    facts.busy_programs +=
        amount(use.cpu) >= 0.05 * facts.mean(Metric::kCpu) * facts.watched ? 1 : 0;
  }
  std::ranges::stable_sort(facts.programs, std::greater(),
                           [&](const std::string& name) { return view.programs.at(name).cpu; });
  facts.has_interactive_step = std::ranges::count(view.steps, "interactive", &StepUse::name) > 0;
  return facts;
}

}  // namespace jobfit::insight
