#pragma once

#include "insight/examination.h"

// The rules that insight/examination.cpp lists, and the figures that they share.
namespace jobfit::insight {

/// One job under examination. NaN is unknown, so no comparison with it holds.
struct Case : Dossier {
  Case(const Dossier& dossier, const Thresholds& given);

  const Thresholds& limits;
  bool running = false;
  bool pod = false;
  /// So far, if it runs.
  double seconds = NAN;
  /// What it was allocated. A command outside Slurm was allocated nothing.
  double cpus = NAN;
  double memory = NAN;
  /// Where it is held back, and killed. For a pod these are its limits, and those above its
  /// requests.
  double cpu_ceiling = NAN;
  double memory_ceiling = NAN;
  double gpus = 0;
  double node_count = 1;
  /// Every node has series of nearly all the run.
  bool watched = false;
  double mean_cpus = NAN;
  double peak_cpus = NAN;
  /// The fullest node's, times the nodes, since memory is asked for by the node.
  double peak_memory = NAN;

  /// It has series of nearly all the run.
  [[nodiscard]] bool was_watched(const NodeFacts& node) const;
  [[nodiscard]] double idle_cpu_seconds() const;
  /// All that it held for so long.
  [[nodiscard]] Loss everything_for(double span) const;
  /// The memory to ask for, if it had far too much.
  [[nodiscard]] std::optional<Bytes> smaller_memory() const;
  /// The options for so many CPUs, and the memory that it should keep.
  [[nodiscard]] std::vector<std::string> cpu_options(double count) const;
  /// The command that ends it.
  [[nodiscard]] std::string stop_line() const;
  /// Its last sample, less a span.
  [[nodiscard]] Time before_end(double span) const;
  /// " on n3", or nothing for a job on one node.
  [[nodiscard]] std::string on(const NodeFacts& node) const;
  /// "kept 1.5 busy on average, 3 at most".
  [[nodiscard]] std::string busy_text() const;
  /// The node with the highest figure, or mean. Null if none is known.
  [[nodiscard]] const NodeFacts* worst(const std::function<double(const NodeFacts&)>& figure) const;
  [[nodiscard]] const NodeFacts* worst(Metric metric) const;
};

using Found = std::optional<Finding>;

std::string size_text(double bytes);
std::string span_text(double seconds);
/// "1 CPU", "4 CPUs".
std::string whole_of(double count, std::string_view noun);
/// "0.25 CPUs", "1 CPU".
std::string cpus_text(double cpus);

// What it asked for.
Found memory_oversized(const Case& job);
Found time_oversized(const Case& job);
Found too_many_nodes(const Case& job);
Found memory_growth(const Case& job);

// Its CPUs.
Found idle_interactive(const Case& job);
Found idle_nodes(const Case& job);
Found node_imbalance(const Case& job);
Found serial_program(const Case& job);
Found low_cpu_use(const Case& job);
Found too_many_threads(const Case& job);

// What it waited for.
Found hang(const Case& job);
Found cpu_throttled(const Case& job);
Found cpu_contention(const Case& job);
Found memory_pressure(const Case& job);
Found memory_contention(const Case& job);
Found io_bound(const Case& job);
Found io_contention(const Case& job);
Found tiny_io(const Case& job);

// Its GPUs.
Found gpu_unused(const Case& job);
Found gpu_idle(const Case& job);
Found gpu_starved(const Case& job);
Found gpu_underused(const Case& job);
Found gpu_oversized(const Case& job);
Found gpu_too_many_cpus(const Case& job);
Found gpu_too_much_memory(const Case& job);

// In place of those above, for a pod.
Found pod_throttled(const Case& job);
Found pod_low_cpu_use(const Case& job);
Found pod_memory_oversized(const Case& job);

}  // namespace jobfit::insight
