#pragma once

#include <cmath>

#include "insight/node_view.h"
#include "insight/thresholds.h"

// The few figures of a node's timeline that findings go by. NaN is unknown, and spans are seconds.
namespace jobfit::insight {

struct GpuFacts {
  GpuTotals totals;
  /// Shares of time busy: in all, and in the busiest fifth of the run.
  double busy = NAN;
  double busiest = NAN;
  /// How long it has been idle at the end.
  double idle_tail = 0;
  /// How long it has been fully busy at the end while doing next to nothing, and its watts then.
  double spinning_tail = 0;
  double spinning_watts = NAN;
};

/// Memory that has risen all through the latter half of the run.
struct MemoryTrend {
  Instant since;
  double bytes_per_s = 0;
  double bytes_now = 0;
};

struct NodeFacts {
  std::string node;
  Instant until;
  double watched = 0;
  /// By Metric: the mean over time, in the unit of its column in a NodeView.
  std::array<double, kMetrics> means{};
  /// In the busiest five seconds.
  double peak_cpus = NAN;
  double peak_memory = NAN;
  double peak_threads = NAN;
  /// The share of time in which some task waited for I/O.
  double io_stall = NAN;
  /// The same for memory, and what the job needed and had charged to it while it waited.
  double memory_stall = NAN;
  double stalled_need = NAN;
  double stalled_charge = NAN;
  /// Time with no CPU, GPU or I/O in use: in all, and at the end.
  double quiet = 0;
  double quiet_tail = 0;
  /// How long it has written nothing at the end.
  double silent_tail = 0;
  std::optional<MemoryTrend> growth;
  /// The busiest first.
  std::vector<std::string> programs;
  /// How many of them took a twentieth of its CPU time or more.
  int64_t busy_programs = 0;
  bool has_interactive_step = false;
  std::vector<GpuFacts> gpus;

  [[nodiscard]] double mean(Metric metric) const { return means[static_cast<size_t>(metric)]; }
};

NodeFacts facts_of(const std::string& node, const NodeView& view, const Thresholds& thresholds);

}  // namespace jobfit::insight
