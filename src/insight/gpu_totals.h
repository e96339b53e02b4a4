#pragma once

#include <map>

#include "job/job.h"
#include "job/series.h"

// What a job's series show of each of its GPUs.
namespace jobfit::insight {

/// A metric's sum over time, and the seconds in which it was known.
struct Integral {
  double sum = 0;
  double seconds = 0;

  void add(std::optional<int64_t> value, double span);
  [[nodiscard]] std::optional<double> mean() const;
};

struct GpuTotals {
  std::string node;
  std::string uuid;
  std::string model;
  std::optional<Bytes> size;
  std::optional<Bytes> peak_memory;
  /// See Usage::gpu_memory_grabbed.
  bool grabbed = false;
  /// The seconds in which the job was seen to hold it, and in which its memory was read.
  double held = 0;
  double memory_known = 0;
  /// Percent and milliwatts.
  Integral busy;
  Integral power;
  int64_t most_busy = 0;
  /// MHz and degrees, while it was busy.
  Integral working_clock;
  Integral working_temperature;
  Instant last;

  [[nodiscard]] bool worked() const { return most_busy > 0; }
  [[nodiscard]] std::optional<double> busy_seconds() const;
  [[nodiscard]] std::optional<double> joules() const;
};

class GpuSum {
 public:
  /// Streams of one node must come in the order of their beginnings.
  void add(const Chunk& stream);
  /// By node and UUID.
  [[nodiscard]] std::vector<GpuTotals> totals() const;

 private:
  struct Tracked {
    GpuTotals totals;
    /// What it held just after it leapt from next to nothing to most of the card.
    std::optional<int64_t> leap;
  };
  static void add_memory(const GpuUse& use, Tracked& gpu);

  std::map<std::pair<std::string, std::string>, Tracked> gpus_;
};

/// Joins the totals to an ended job's usage. `whole`: its series cover all of its run and nodes.
void add_gpu_usage(const Job& job, const std::vector<GpuTotals>& gpus, bool whole, Usage& usage);

/// The cards that ran far behind their peers in the job, each with that flag alone. A waiting rank
/// keeps its GPU busy too, so utilisation cannot tell who holds the others up. The clock can.
std::vector<std::pair<std::string, Card>> stragglers(const Job& job,
                                                     const std::vector<GpuTotals>& gpus);

}  // namespace jobfit::insight
