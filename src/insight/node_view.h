#pragma once

#include <map>

#include <span>

#include "insight/gpu_totals.h"

// A node's series as people and charts want them: rates in place of counters, and few enough.
namespace jobfit::insight {

struct ViewColumn {
  Metric metric;
  std::string_view key;
  /// For a counter that is shown as a rate, what turns its rise a second into the key's unit.
  double rate = 0;
};
std::span<const ViewColumn> view_columns();

struct GpuColumn {
  GpuMetric metric;
  std::string_view key;
  /// What turns the metric into the key's unit.
  double scale = 1;
  /// Thinning keeps the highest value, and not the mean.
  bool peaks = false;
};
constexpr size_t kGpuColumns = 13;
std::span<const GpuColumn> gpu_columns();
/// The metric must have a column.
size_t column_of(GpuMetric metric);

class NodeView {
 public:
  struct Point {
    Instant at;
    /// In the order of view_columns(). NaN is unknown.
    std::array<double, kMetrics> values;
    /// By UUID, in the order of gpu_columns().
    std::map<std::string, std::array<double, kGpuColumns>> gpus;

    /// In the unit of its column.
    [[nodiscard]] double operator[](Metric metric) const;
  };

  /// Streams must come in the order of time, and not overlap. With `from_start`, no sample was
  /// left out before the first, so all that its counters hold counts.
  void add(const Chunk& stream, bool from_start);
  /// Leaves at most `most` points, each for an equal stretch of time: its highest values, but for
  /// most of a GPU's its means.
  void thin(size_t most);

  std::vector<Point> points;
  std::vector<std::pair<Instant, Instant>> gaps;
  /// Over all the samples: the sum of CPU time, and the peak of memory.
  std::map<std::string, ProgramUse> programs;
  std::vector<StepUse> steps;
  GpuSum gpus;
  /// How much each counter rose.
  std::array<std::optional<double>, kMetrics> rises;
  int64_t samples = 0;
  Millis watched{0};
  bool ended = false;

 private:
  void add_gap(Instant from, Instant until);
  void add_point(const Sample& sample, const Sample* before);
};

/// One view of a node's streams, and another for each command that ran beside those before it.
/// Samples before `from` have been left out.
std::vector<NodeView> views_of(std::span<const Chunk> streams, Instant from = Instant::min());

}  // namespace jobfit::insight
