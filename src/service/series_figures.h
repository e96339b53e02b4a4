#pragma once

#include <set>
#include <span>

#include "insight/gpu_totals.h"

// What series show of an ended job. There is no I/O here.
namespace jobfit::service {

/// Unless it is whole, a figure is only a lower bound.
struct Figures {
  Bytes peak_memory;
  Bytes peak_node_memory;
  Millis cpu_time{0};
  int64_t peak_cpu_percent = 0;
  int64_t oom_steps = 0;
  bool memory_whole = false;
  bool cpu_whole = false;
  std::vector<insight::GpuTotals> gpus;
};

/// The best of two views of one job.
Figures best_of(const Figures& a, const Figures& b);

/// The job's usage with the figures joined to it. Only whole ones ever lower it.
Usage usage_with(const Job& job, const Figures& figures);

/// Adds up a job's streams, in memory that does not grow with their number.
class FigureSum {
 public:
  /// The job must outlive it.
  explicit FigureSum(const Job& job);

  /// Takes the streams of one node and one observer, whole and in the order of their beginnings.
  void add(const Chunk& stream);
  void end_node();
  [[nodiscard]] Figures figures() const;

 private:
  /// One metric, over the run cut into equal slots.
  struct Track {
    std::vector<double> node;
    std::vector<double> total;
    double node_peak = 0;
    /// How far into the run the node has been watched without a break.
    Instant reached;
    Millis watched{0};
    /// No stream lacks its start, its end or a stretch between.
    bool unbroken = true;
    /// Every node was watched from the job's start to its end.
    bool spans_run = true;
  };
  struct Readings {
    std::vector<Instant> times;
    std::vector<double> values;
  };

  static Readings readings_of(const Chunk& stream, Metric metric);
  void cover(const Chunk& stream, const Readings& readings, Track& track) const;
  void paint(const Chunk& stream, const Readings& readings, Track& track) const;
  void add_cpu(const Chunk& stream);
  [[nodiscard]] bool whole(const Track& track) const;

  const Job& job_;
  Instant start_;
  Instant end_;
  /// How late watching may start.
  Millis slack_;
  Millis slot_;
  Track memory_;
  Track cpu_;
  insight::GpuSum gpus_;
  int64_t nodes_ = 0;
  /// In milliseconds: all of it, that spent while watched, and the most that the moments before
  /// the first samples and after the last can hide.
  double cpu_time_ = 0;
  double cpu_watched_ = 0;
  double cpu_hidden_ = 0;
  bool has_run_observer_ = false;
  bool killed_ = false;
  std::set<std::string> killed_steps_;
};

}  // namespace jobfit::service
