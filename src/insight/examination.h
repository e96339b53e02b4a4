#pragma once

#include <functional>

#include "insight/finding.h"
#include "insight/node_facts.h"
#include "job/site.h"

namespace jobfit::insight {

/// All that findings on one job go by. What is not known is left empty, and gives no finding.
struct Dossier {
  Job job;
  /// Those of its nodes that have series.
  std::vector<NodeFacts> nodes;
  /// What the history of like jobs advises, where it says anything.
  std::optional<Bytes> advised_memory;
  std::optional<Seconds> advised_time;
  /// The options for a smaller type of GPU that the site has, and its size.
  std::vector<std::string> smaller_gpu_flags;
  std::optional<Bytes> smaller_gpu;
  /// The nodes of its partition.
  std::vector<NodeShape> shapes;
  /// What its script and code set its threads with, as "bwa mem -t", and to what.
  std::vector<std::pair<std::string, double>> thread_settings;
  /// Its script was read, and neither it nor its programs can reach another node.
  bool stays_on_first_node = false;
  /// The options that would give it these CPUs and this memory in all, as far as options can.
  std::function<std::vector<std::string>(int64_t cpus, std::optional<Bytes> memory)> options;
};

/// The costliest first.
std::vector<Finding> examine(const Dossier& dossier, const Thresholds& thresholds,
                             const Prices& prices);

struct GpuMark {
  std::string uuid;
  /// "underused" or "wrong_size".
  std::string_view mark;
  /// The finding whose rule it goes by.
  std::string_view finding;
};

/// Which of a running job's GPUs the rules of the findings hold for so far, whether or not another
/// finding explains that better. The job's usage is to have its GPUs' peaks so far.
std::vector<GpuMark> gpu_marks(const Dossier& dossier, const Thresholds& thresholds);

}  // namespace jobfit::insight
