#include "insight/stretches.h"

#include <algorithm>
#include <functional>

namespace jobfit::insight {
namespace {

constexpr int64_t kMostWindows = 120;
constexpr int64_t kMostStretches = 40;
constexpr Millis kShortestStretch(750);
/// The part of one thread's time that is more than housekeeping.
constexpr double kNotable = 0.3;
constexpr double kGpuIdle = 0.1;
constexpr double kGpuBusy = 0.7;

double seconds(Micros time) {
  return amount(time.count()) / 1e6;
}

/// The seconds in which the rank had no Python stack, and those in which it had.
double time_without_python(const Slice& slice) {
  const auto found = slice.spent.find(kNoPython);
  return found == slice.spent.end() ? 0 : seconds(std::min(found->second.time, slice.watched));
}
double time_with_python(const Slice& slice) {
  return seconds(slice.watched) - time_without_python(slice);
}

struct Signs {
  /// The mean number of threads, by Doing.
  std::array<double, kDoings> threads{};
  const Slice* slice = nullptr;
  std::optional<double> gpu;

  [[nodiscard]] double of(Doing doing) const { return threads[static_cast<size_t>(doing)]; }
  [[nodiscard]] std::optional<double> of(Gauge gauge) const { return slice->level(gauge); }
  /// A collective that hangs keeps a GPU "busy" with next to none of its SMs.
  [[nodiscard]] bool gpu_works() const {
    return gpu >= kGpuBusy && of(Gauge::kGpuSmActive).value_or(1) >= kGpuIdle;
  }
};

struct StretchRule {
  std::string_view name;
  std::string_view phrase;
  bool (*holds)(const Signs&);
};

/// By Bound. The first that holds is taken.
constexpr StretchRule kStretchRules[] = {
    {"no_python", "ran no Python",
     [](const Signs& signs) {
       return time_without_python(*signs.slice) > time_with_python(*signs.slice);
     }},
    {"memory_pressure", "was short of memory",
     [](const Signs& signs) { return signs.of(Gauge::kMemoryStall) >= 0.2; }},
    {"gpu_memory", "was bound by GPU memory bandwidth",
     [](const Signs& signs) {
       return signs.gpu_works() && signs.of(Gauge::kGpuMemoryActive) >=
                                       std::max(0.5, signs.of(Gauge::kGpuTensorActive).value_or(0));
     }},
    {"gpu_compute", "was bound by GPU compute",
     [](const Signs& signs) {
       return signs.gpu_works() && signs.of(Gauge::kGpuMemoryActive).has_value();
     }},
    {"gpu", "was bound by its GPU", [](const Signs& signs) { return signs.gpu_works(); }},
    {"gil", "was bound by the GIL",
     [](const Signs& signs) {
       return signs.of(Doing::kWaitingForGil) >=
              std::max({kNotable, signs.of(Doing::kRunning) / 2, signs.of(Doing::kWaitingForIo)});
     }},
    {"io", "waited on I/O",
     [](const Signs& signs) {
       // On a crowded node, a thread queues for a CPU after each call, and seems to run meanwhile.
       const double io = signs.of(Doing::kWaitingForIo);
       const double running = signs.of(Doing::kRunning);
       const double on_cpu = std::min(running, signs.of(Gauge::kCpus).value_or(running));
       return io > on_cpu && io + running - on_cpu >= kNotable;
     }},
    // The work may be that of native threads, or of another program.
    {"compute", "computed",
     [](const Signs& signs) {
       return signs.of(Doing::kRunning) >= 0.5 || signs.of(Gauge::kCpus) >= 0.5;
     }},
    {"waiting", "waited", [](const Signs&) { return true; }},
};

struct Extent {
  Instant from;
  Instant until;
  Slice sum;
  std::pair<Bound, std::optional<bool>> label;
  std::vector<const Slice*> slices;
};

class Reckoner {
 public:
  explicit Reckoner(const Profile& profile) : profile_(profile), stacks_(profile) {
    for (const auto& [from, slice] : profile.slices) {
      has_kernels_ = has_kernels_ || std::ranges::any_of(slice.spent, [](const auto& entry) {
                       return entry.first.doing == Doing::kKernel;
                     });
    }
  }

  [[nodiscard]] std::vector<Stretch> stretches() const {
    std::vector<Stretch> all;
    for (const Extent& span : spans()) {
      const auto& [bound, gpu_idle] = span.label;
      // Slice by slice, or one kind of wait would hide those before and after it.
      Weights weights;
      for (const Slice* slice : span.slices) {
        add(telling(*slice, bound), 1, weights);
      }
      const double covered = time_with_python(span.sum);
      if (covered < kNotable * time_without_python(span.sum)) {
        weights.clear();
      } else if (covered > 0) {
        const double uncovered = total_of(weights) * time_without_python(span.sum) / covered;
        weights[0] += uncovered;
      }
      Stretch& stretch = all.emplace_back(Stretch{span.from, span.until, bound, gpu_idle});
      for (size_t place = 0; place < kGauges; ++place) {
        stretch.levels[place] = span.sum.level(static_cast<Gauge>(place));
      }
      stretch.functions = stacks_.top_functions(weights);
      stretch.lines = stacks_.top_lines(weights);
      stretch.kernels = stacks_.top_functions(weigh(span.sum, &Where::on_gpu));
    }
    return all;
  }

  [[nodiscard]] std::optional<MemoryPeak> memory() const {
    if (!profile_.peak) {
      return std::nullopt;
    }
    Weights weights;
    for (const auto& [stack, bytes] : profile_.peak->held) {
      weights[stack] = amount(bytes);
    }
    return MemoryPeak{Bytes(profile_.peak->bytes), profile_.peak->at,
                      stacks_.top_functions(weights)};
  }

  [[nodiscard]] std::optional<GpuIdleness> gpu() const {
    Slice known;
    Slice idle;
    Weights weights;
    for (const auto& [from, slice] : profile_.slices) {
      const auto [bound, gpu_idle] = label_of(slice);
      known.add({gpu_idle ? slice.watched : Micros()});
      if (gpu_idle == true) {
        idle.add({slice.watched});
        // Each moment counts once, however many threads were at work in it.
        const Weights here = telling(slice, bound);
        const double total = total_of(here);
        add(here, total > 0 ? time_with_python(slice) / total : 0, weights);
        weights[0] += time_without_python(slice);
      }
    }
    if (known.watched == Micros(0)) {
      return std::nullopt;
    }
    return GpuIdleness{std::chrono::round<Millis>(idle.watched),
                       std::chrono::round<Millis>(known.watched), stacks_.top_functions(weights)};
  }

 private:
  static Weights weigh(const Slice& slice, const std::function<bool(const Where&)>& counts) {
    Weights weights;
    for (const auto& [where, spent] : slice.spent) {
      if (where.stack != 0 && counts(where)) {
        weights[where.stack] += seconds(spent.time);
      }
    }
    return weights;
  }

  static double total_of(const Weights& weights) {
    double total = 0;
    for (const auto& [stack, weight] : weights) {
      total += weight;
    }
    return total;
  }

  static void add(const Weights& more, double scale, Weights& weights) {
    for (const auto& [stack, weight] : more) {
      weights[stack] += weight * scale;
    }
  }

  /// The stacks that explain the bound: those at work. Where they do little, the rest of the time
  /// is filled with waits, the most telling kind first.
  [[nodiscard]] Weights telling(const Slice& slice, Bound bound) const {
    Weights weights = weigh(slice, [&](const Where& where) {
      return bound == Bound::kIo ? where.doing == Doing::kWaitingForIo
                                 : where.doing < Doing::kWaiting;
    });
    const double whole = time_with_python(slice);
    if (bound == Bound::kIo ||
        (bound != Bound::kWaiting && total_of(weights) >= kNotable * whole)) {
      return weights;
    }
    for (size_t wait = 0; wait < kSleeps && total_of(weights) < whole; ++wait) {
      const Weights more = weigh(slice, [&](const Where& where) {
        return where.doing == Doing::kWaiting &&
               stacks_.sleep_of(where) == static_cast<Sleep>(wait);
      });
      if (const double total = total_of(more); total > 0) {
        add(more, std::min((whole - total_of(weights)) / total, 1.0), weights);
      }
    }
    return weights;
  }

  [[nodiscard]] std::pair<Bound, std::optional<bool>> label_of(const Slice& slice) const {
    Signs signs{.slice = &slice, .gpu = slice.level(Gauge::kGpuBusy)};
    for (const auto& [where, spent] : slice.spent) {
      signs.threads[static_cast<size_t>(where.doing)] +=
          seconds(spent.time) / seconds(std::max(slice.watched, Micros(1)));
    }
    if (!signs.gpu && has_kernels_) {
      signs.gpu = signs.of(Doing::kKernel);
    }
    const auto* rule =
        std::ranges::find_if(kStretchRules, [&](auto& each) { return each.holds(signs); });
    return {static_cast<Bound>(rule - kStretchRules),
            signs.gpu ? std::optional(*signs.gpu < kGpuIdle) : std::nullopt};
  }

  /// Even windows, wide enough that the steps of a loop do not show.
  [[nodiscard]] std::vector<Extent> windows() const {
    std::vector<Extent> all;
    const int64_t each = std::ssize(profile_.slices) / kMostWindows + 1;
    const Instant end = profile_.end();
    for (const auto& [from, slice] : profile_.slices) {
      if (slice.watched == Micros(0)) {
        continue;
      }
      if (all.empty() || from >= all.back().from + each * profile_.width - profile_.width / 2) {
        all.push_back({from});
      }
      all.back().until = std::min(from + profile_.width, end);
      all.back().sum.add(slice);
      all.back().slices.push_back(&slice);
    }
    for (Extent& span : all) {
      span.from = std::clamp(profile_.stream.began, span.from, span.until);
      span.label = label_of(span.sum);
    }
    return all;
  }

  /// Joins neighbours that are alike, and the shortest to a neighbour until none is short.
  [[nodiscard]] std::vector<Extent> spans() const {
    std::vector<Extent> all = windows();
    const auto length = [](const Extent& span) { return span.until - span.from; };
    while (all.size() > 1) {
      auto first = std::ranges::adjacent_find(all, {}, &Extent::label);
      if (first == all.end()) {
        first = std::ranges::min_element(all, {}, length);
        if (length(*first) >=
            std::max(kShortestStretch, (all.back().until - all.front().from) / kMostStretches)) {
          break;
        }
        const auto unlikeness = [&](const Extent& other) {
          return std::pair(other.label.first != first->label.first, length(other));
        };
        first -= first + 1 == all.end() ||
                         (first != all.begin() && unlikeness(first[-1]) < unlikeness(first[1]))
                     ? 1
                     : 0;
      }
      first->until = first[1].until;
      first->sum.add(first[1].sum);
      first->slices.insert(first->slices.end(), first[1].slices.begin(), first[1].slices.end());
      first->label = first->label == first[1].label ? first->label : label_of(first->sum);
      all.erase(first + 1);
    }
    return all;
  }

  const Profile& profile_;
  Stacks stacks_;
  bool has_kernels_ = false;
};

}  // namespace

std::string_view name_of(Bound bound) {
  return kStretchRules[static_cast<size_t>(bound)].name;
}

std::string_view phrase_of(Bound bound) {
  return kStretchRules[static_cast<size_t>(bound)].phrase;
}

Account account_of(const Profile& profile) {
  const Reckoner reckoner(profile);
  return {reckoner.stretches(), reckoner.memory(), reckoner.gpu()};
}

}  // namespace jobfit::insight
