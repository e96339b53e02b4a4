#pragma once

#include <cmath>
#include <map>
#include <span>

#include "job/outline.h"
#include "job/series.h"

// A whole job over time, in steps of one width, with the programs that ran in each.
namespace jobfit::insight {

/// A sample names every program that uses this much, up to eight.
constexpr double kBusyCpus = 0.05;

struct Load {
  double cpus = 0;
  /// Resident bytes.
  double memory = 0;
};

/// Summed over the nodes. NaN is unknown.
struct Tick {
  double cpus = NAN;
  /// With those that its threads were waiting for: what it would have used, undisturbed.
  double wanted_cpus = NAN;
  double memory = NAN;
  /// How many GPUs were at work or open, and the sum of their utilisation.
  double gpus_used = NAN;
  double gpus_busy = NAN;
  std::map<std::string, Load, std::less<>> programs;
};

/// The ticks from `from` up to `until`.
struct Span {
  size_t from = 0;
  size_t until = 0;

  [[nodiscard]] size_t size() const { return until - from; }
};

struct Timeline {
  /// `cpus` is what the job was given, which is all that it can want.
  Timeline(Instant began, Millis length, std::optional<int64_t> cpus);

  /// Adds the streams of one node.
  void add(std::span<const Chunk> streams);

  [[nodiscard]] std::span<const Tick> within(Span span) const {
    return std::span(ticks).subspan(span.from, span.size());
  }
  [[nodiscard]] double seconds(size_t count) const {
    return amount(width) * static_cast<double>(count);
  }
  /// The share of the ticks that somebody watched.
  [[nodiscard]] double coverage() const;

  Instant start;
  Millis width;
  double allocated_cpus;
  std::vector<Tick> ticks;
  /// How many ticks one sample may reach over. Nothing can be placed in time more finely.
  size_t blur = 1;
};

struct ProgramLoad {
  std::string name;
  /// The mean of CPUs over the stretch, and the peak of memory.
  Load load;
};

/// What a stretch of a job needed. NaN is unknown.
struct Needs {
  double mean_cpus = NAN;
  double peak_cpus = NAN;
  /// The wanted CPUs that it stayed within for nine tenths of the time.
  double usual_cpus = NAN;
  double memory = NAN;
  double gpus_used = NAN;
  double gpus_busy = NAN;
  /// The busiest first.
  std::vector<ProgramLoad> programs;
};

/// A sample at either end also holds some of the neighbouring stretch. Its peaks count unless that
/// neighbour explains them.
Needs needs_of(const Timeline& timeline, Span span);

/// "bwa + samtools": those that did most of the work, or "idle".
std::string name_of(const Needs& needs);

/// Whether a process of that name may be the stage's.
bool is_process_of(const Stage& stage, std::string_view process);

}  // namespace jobfit::insight
