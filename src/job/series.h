#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/gpu.h"

// What a job does over time, on one node.
namespace jobfit {

/// Spools, the wire and stores hold the numbers: add at the end only. A reader passes over those
/// that it does not know. Counters run from the job's start on the node, and never fall.
enum class Metric : uint8_t {
  /// Counters of milliseconds: on a CPU, held back by a quota, and ready but waiting for a CPU.
  kCpu,
  kThrottled,
  kRunQueue,
  /// Bytes needed: anonymous, shared and unreclaimable kernel memory. The most since the sample
  /// before, where it is read more often than samples are kept.
  kMemory,
  /// Bytes of page cache, which is not need.
  kCache,
  /// The kernel's high-water mark in bytes. It includes cache, so it is only an upper bound.
  kKernelPeak,
  /// Counters.
  kOomKills,
  kReadBytes,
  kWriteBytes,
  kReadOps,
  kWriteOps,
  kThreads,
  /// Counters of milliseconds in which some task stalled: of the job, and of the whole node.
  kCpuPressure,
  kMemoryPressure,
  kIoPressure,
  kNodeCpuPressure,
  kNodeMemoryPressure,
  kNodeIoPressure,
  /// Processes in an uninterruptible wait, which is nearly always for a disk or a file server.
  kBlocked,
};
constexpr size_t kMetrics = 19;

/// The processes of one name, since the sample before.
struct ProgramUse {
  std::string name;
  Millis cpu{0};
  Bytes memory;

  bool operator==(const ProgramUse&) const = default;
};

struct Sample {
  Instant at;
  /// By Metric. Nullopt where it could not be read.
  std::array<std::optional<int64_t>, kMetrics> values;
  /// The few busiest, busiest first.
  std::vector<ProgramUse> programs;
  /// Each that the job holds on the node.
  std::vector<GpuUse> gpus;

  std::optional<int64_t>& operator[](Metric metric) { return values[static_cast<size_t>(metric)]; }
  const std::optional<int64_t>& operator[](Metric metric) const {
    return values[static_cast<size_t>(metric)];
  }
  bool operator==(const Sample&) const = default;
};

/// One of the job's steps on the node, so far: "batch", "extern", "0".
struct StepUse {
  std::string name;
  std::optional<Millis> cpu;
  std::optional<Bytes> peak_memory;
  std::optional<int64_t> oom_kills;

  bool operator==(const StepUse&) const = default;
};

/// One attempt at a job, on one node, as one observer saw it.
struct Stream {
  enum class Observer : uint8_t {
    /// The whole of the job on the node, from its cgroup.
    kAgent,
    /// `jobfit run`.
    kRun,
  };

  /// Below 2^63. It stays the same when an agent restarts in the middle of the job.
  int64_t id = 0;
  Observer observer = Observer::kAgent;
  /// Empty if the observer does not know.
  std::string cluster;
  /// Slurm's name for it.
  std::string node;
  /// Slurm's raw id. A SLUID only where the number could not be found.
  std::string job_id;
  std::optional<int64_t> uid;
  /// When the job began on the node, which tells the attempts of one id apart.
  Instant began;

  bool operator==(const Stream&) const = default;
};

/// A stretch of a stream. Times rise strictly within a stream, and a sample is known by its
/// stream and time, so a chunk may be delivered twice, or out of order.
struct Chunk {
  Stream stream;
  std::vector<Sample> samples;
  /// Those that were alive in this stretch.
  std::vector<StepUse> steps;
  /// The job has ended on the node. There may be no samples with it.
  bool last = false;
  /// A chunk with these is a report on the node, not a stretch of a stream: its stream has only a
  /// cluster, a node and the time, it has no samples, and it is `last`.
  std::vector<Card> cards;

  bool operator==(const Chunk&) const = default;
};

/// What an agent spools and pushes at once.
using Batch = std::vector<Chunk>;

}  // namespace jobfit
