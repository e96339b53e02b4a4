#include "insight/phases.h"

#include <algorithm>

// Each tick starts as a phase. Neighbours are then joined, the most alike first, for as long as one
// of them is too short to count or the two need much the same.
namespace jobfit::insight {
namespace {

constexpr double kShortestShare = 0.03;
constexpr size_t kFewestSamples = 3;
constexpr double kCpuRatio = 1.5;
constexpr double kMemoryRatio = 3;
constexpr double kSmallMemory = kGiB;
/// This many stretches that take turns are the iterations of one phase.
constexpr size_t kFewestTurns = 6;

struct Segment {
  Span span;
  /// Sums over the ticks that were watched.
  double count = 0;
  double cpus = 0;
  double memory = 0;
  double gpus = 0;
  std::map<std::string_view, double> programs;

  // Less than one CPU cannot be asked for, so it is no difference.
  [[nodiscard]] double cpu_level() const { return std::log2(std::max(cpus / count, 1.0)); }
  [[nodiscard]] double memory_level() const {
    return std::log2(std::max(memory / count, kSmallMemory));
  }
  [[nodiscard]] double gpu_level() const { return std::log2(1 + gpus / count); }
  [[nodiscard]] std::string_view leader() const {
    const auto most =
        std::ranges::max_element(programs, {}, [](auto& each) { return each.second; });
    return most == programs.end() ? "" : most->first;
  }

  void absorb(const Segment& next) {
    span.until = next.span.until;
    count += next.count;
    cpus += next.cpus;
    memory += next.memory;
    gpus += next.gpus;
    for (const auto& [name, load] : next.programs) {
      programs[name] += load;
    }
  }
};

/// Memory that grows or shrinks under one program makes no phase.
bool alike(const Segment& a, const Segment& b) {
  return std::abs(a.cpu_level() - b.cpu_level()) < std::log2(kCpuRatio) &&
         std::abs(a.gpu_level() - b.gpu_level()) < std::log2(kCpuRatio) &&
         (std::abs(a.memory_level() - b.memory_level()) < std::log2(kMemoryRatio) ||
          a.leader() == b.leader());
}

/// Ward's measure: how much variance joining them would add.
double distance(const Segment& a, const Segment& b) {
  const double cpus = a.cpu_level() - b.cpu_level();
  const double gpus = a.gpu_level() - b.gpu_level();
  const double memory = (a.memory_level() - b.memory_level()) / 4;
  // The small term lets equal stretches grow evenly.
  return a.count * b.count / (a.count + b.count) *
         (cpus * cpus + gpus * gpus + memory * memory + 1e-6);
}

std::vector<Segment> stretches_of(const Timeline& timeline) {
  std::vector<Segment> all;
  for (size_t at = 0; at < timeline.ticks.size(); ++at) {
    const Tick& tick = timeline.ticks[at];
    if (std::isnan(tick.cpus)) {
      continue;
    }
    Segment& stretch =
        all.emplace_back(Segment{.span = {all.empty() ? at : all.back().span.until, at + 1},
                                 .count = 1,
                                 .cpus = tick.wanted_cpus,
                                 .memory = std::fmax(tick.memory, 0),
                                 .gpus = std::fmax(tick.gpus_used, 0)});
    for (const auto& [name, load] : tick.programs) {
      stretch.programs[name] = load.cpus;
    }
  }
  return all;
}

void join_run(std::vector<Segment>& all, size_t first, size_t count) {
  for (size_t at = first + 1; at < first + count; ++at) {
    all[first].absorb(all[at]);
  }
  const auto begin = all.begin() + static_cast<ptrdiff_t>(first);
  all.erase(begin + 1, begin + static_cast<ptrdiff_t>(count));
}

/// Joins the nearest two that are alike, or of which one is below `shortest`.
bool join_nearest(std::vector<Segment>& all, double shortest) {
  std::optional<size_t> best;
  double least = INFINITY;
  for (size_t at = 0; at + 1 < all.size(); ++at) {
    const Segment& a = all[at];
    const Segment& b = all[at + 1];
    if (const double apart = distance(a, b);
        apart < least && (std::min(a.count, b.count) < shortest || alike(a, b))) {
      least = apart;
      best = at;
    }
  }
  if (best) {
    join_run(all, *best, 2);
  }
  return best.has_value();
}

bool join_turns(std::vector<Segment>& all) {
  for (size_t first = 0; first + kFewestTurns <= all.size(); ++first) {
    size_t count = 2;
    while (first + count < all.size() && alike(all[first + count], all[first + count - 2]) &&
           all[first + count].count < 3 * all[first + count - 2].count &&
           all[first + count - 2].count < 3 * all[first + count].count) {
      ++count;
    }
    if (count >= kFewestTurns) {
      join_run(all, first, count);
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Span> find_phases(const Timeline& timeline) {
  std::vector<Segment> all = stretches_of(timeline);
  const double shortest = std::max(amount(std::ssize(all)) * kShortestShare,
                                   static_cast<double>(kFewestSamples * timeline.blur));
  // Turns are looked for once the ticks that straddle a change are gone, and before short ones are
  // lost in their neighbours.
  while (join_nearest(all, 0) || join_nearest(all, static_cast<double>(timeline.blur + 1)) ||
         join_turns(all) || join_nearest(all, shortest)) {
  }
  std::vector<Span> phases(all.size());
  std::ranges::transform(all, phases.begin(), &Segment::span);
  return phases;
}

}  // namespace jobfit::insight
