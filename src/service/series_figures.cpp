#include "service/series_figures.h"

#include <algorithm>
#include <cmath>

#include "job/gaps.h"

namespace jobfit::service {
namespace {

constexpr int64_t kMostSlots = 1 << 16;
/// For clocks that differ, and times that Slurm keeps in whole seconds.
constexpr Millis kLeastSlack = Seconds(5);
/// CPU use is a mean over at least this long: shorter ones are mostly the counter's own steps.
constexpr Millis kStretch = Seconds(5);

Millis last_interval(std::span<const Instant> times) {
  const size_t count = times.size();
  // The last sample may have been taken early, at the job's end.
  return count < 2 ? Millis()
                   : std::max(times[count - 1] - times[count - 2],
                              count < 3 ? Millis() : times[count - 2] - times[count - 3]);
}

double peak_of(const std::vector<double>& values) {
  return std::ranges::max(values);
}

}  // namespace

Figures best_of(const Figures& a, const Figures& b) {
  return {
      std::max(a.peak_memory, b.peak_memory),
      std::max(a.peak_node_memory, b.peak_node_memory),
      std::max(a.cpu_time, b.cpu_time),
      std::max(a.peak_cpu_percent, b.peak_cpu_percent),
      std::max(a.oom_steps, b.oom_steps),
      a.memory_whole || b.memory_whole,
      a.cpu_whole || b.cpu_whole,
      a.gpus.empty() || (b.memory_whole && !a.memory_whole && !b.gpus.empty()) ? b.gpus : a.gpus};
}

Usage usage_with(const Job& job, const Figures& figures) {
  Usage usage = job.usage;
  // A part raises a figure for the whole job. It does not stand in for one that is unknown.
  const bool raises =
      usage.peak_memory && usage.memory_source >= Source::kAccounting &&
      (figures.peak_memory > *usage.peak_memory ||
       (usage.peak_node_memory && figures.peak_node_memory > *usage.peak_node_memory));
  if (figures.peak_memory > Bytes() && (figures.memory_whole || raises)) {
    if (figures.memory_whole && usage.memory_source != Source::kAgent) {
      usage.peak_memory.reset();
      usage.peak_node_memory.reset();
    }
    usage.peak_memory = std::max(usage.peak_memory.value_or(Bytes()), figures.peak_memory);
    if (job.request.nodes > 1) {
      usage.peak_node_memory =
          std::max(usage.peak_node_memory.value_or(Bytes()), figures.peak_node_memory);
    }
    usage.memory_source = Source::kAgent;
  }
  // Accounting misses processes that are killed, and samples miss the last moments. Neither
  // counts too much.
  if (figures.cpu_whole || (usage.cpu_time && figures.cpu_time > *usage.cpu_time)) {
    usage.cpu_time = std::max(usage.cpu_time.value_or(Millis()), figures.cpu_time);
    usage.cpu_source = Source::kAgent;
  }
  if (figures.cpu_whole || usage.peak_cpu_percent) {
    usage.peak_cpu_percent = std::max(usage.peak_cpu_percent.value_or(0), figures.peak_cpu_percent);
  }
  if (figures.oom_steps > usage.oom_steps.value_or(0)) {
    usage.oom_steps = figures.oom_steps;
  }
  insight::add_gpu_usage(job, figures.gpus, figures.memory_whole, usage);
  return usage;
}

FigureSum::FigureSum(const Job& job)
    : job_(job),
      start_(job.start.value_or(Time())),
      end_(std::max<Instant>(job.end.value_or(Time()), start_)),
      slack_(std::clamp<Millis>((end_ - start_) / 10, kLeastSlack, Seconds(30))),
      slot_(std::max(Millis(100), (end_ - start_) / kMostSlots)) {
  for (Track* track : {&memory_, &cpu_}) {
    track->node.resize((end_ - start_) / slot_ + 1);
    track->total = track->node;
    track->reached = start_ + slack_;
  }
}

FigureSum::Readings FigureSum::readings_of(const Chunk& stream, Metric metric) {
  Readings readings;
  for (const Sample& sample : stream.samples) {
    if (const auto& value = sample[metric]) {
      readings.times.push_back(sample.at);
      readings.values.push_back(amount(*value));
    }
  }
  return readings;
}

void FigureSum::cover(const Chunk& stream, const Readings& readings, Track& track) const {
  const std::vector<Instant>& times = readings.times;
  if (times.empty()) {
    track.unbroken = false;
    return;
  }
  const Millis tail = 2 * last_interval(times) + kLeastSlack;
  track.unbroken = track.unbroken && stream.last && times.front() <= stream.stream.began + slack_ &&
                   times.back() + tail >= stream.samples.back().at;
  for (size_t place = 1; place < times.size(); ++place) {
    track.unbroken = track.unbroken && !follows_gap(times, place);
  }
  if (times.front() <= track.reached) {
    track.reached = std::max(track.reached, times.back() + tail);
  }
  track.watched += times.back() - times.front();
}

void FigureSum::paint(const Chunk& stream, const Readings& readings, Track& track) const {
  const auto slot_at = [&](Instant at) {
    return static_cast<size_t>(
        std::clamp<int64_t>((at - start_) / slot_, 0, std::ssize(track.node) - 1));
  };
  const std::vector<Instant>& times = readings.times;
  if (times.empty()) {
    return;
  }
  // A reading stands for the time since the one before.
  const size_t first = slot_at(times.front());
  std::vector<double> own(slot_at(times.back()) - first + 1);
  for (size_t place = 0; place < times.size(); ++place) {
    const size_t last = slot_at(times[place]);
    const bool alone = place == 0 || follows_gap(times, place);
    for (size_t slot = alone ? last : std::min(slot_at(times[place - 1]) + 1, last); slot <= last;
         ++slot) {
      own[slot - first] = std::max(own[slot - first], readings.values[place]);
    }
  }
  // Each stream of an agent is all of the job on the node. Commands may run side by side.
  const bool adds = stream.stream.observer == Stream::Observer::kRun;
  for (size_t slot = 0; slot < own.size(); ++slot) {
    double& held = track.node[first + slot];
    held = adds ? held + own[slot] : std::max(held, own[slot]);
  }
}

void FigureSum::add_cpu(const Chunk& stream) {
  const Readings counter = readings_of(stream, Metric::kCpu);
  cover(stream, counter, cpu_);
  const auto& [times, spent] = counter;
  if (times.empty()) {
    return;
  }
  Readings rates{times, std::vector<double>(times.size())};
  for (size_t place = 1, from = 0, to = 0; place < times.size(); ++place) {
    while (to + 1 < times.size() && (to < place || times[to] - times.front() < kStretch)) {
      ++to;
    }
    while (times[to] - times[from + 1] >= kStretch) {
      ++from;
    }
    rates.values[place] = (spent[to] - spent[from]) / amount((times[to] - times[from]).count());
  }
  paint(stream, rates, cpu_);
  // Several tasks may feed one stream, with readings that are a little out of order.
  cpu_time_ += peak_of(spent);
  cpu_watched_ += peak_of(spent) - spent.front();
  cpu_hidden_ += peak_of(rates.values) * amount((last_interval(times) + Seconds(2)).count());
}

void FigureSum::add(const Chunk& stream) {
  const Readings memory = readings_of(stream, Metric::kMemory);
  cover(stream, memory, memory_);
  paint(stream, memory, memory_);
  add_cpu(stream);
  gpus_.add(stream);
  has_run_observer_ = has_run_observer_ || stream.stream.observer == Stream::Observer::kRun;
  killed_ = killed_ || std::ranges::any_of(stream.samples, [](const Sample& sample) {
              return sample[Metric::kOomKills] > 0;
            });
  for (const StepUse& step : stream.steps) {
    if (step.oom_kills > 0) {
      killed_steps_.insert(step.name);
    }
  }
}

void FigureSum::end_node() {
  ++nodes_;
  for (Track* track : {&memory_, &cpu_}) {
    track->node_peak = std::max(track->node_peak, peak_of(track->node));
    std::ranges::transform(track->total, track->node, track->total.begin(), std::plus());
    std::ranges::fill(track->node, 0);
    track->spans_run = track->spans_run && track->reached >= end_ && track->watched > Millis() &&
                       track->watched * 2 >= end_ - start_ - Seconds(2);
    track->reached = start_ + slack_;
    track->watched = Millis();
  }
}

bool FigureSum::whole(const Track& track) const {
  if (!track.unbroken || nodes_ < job_.request.nodes.value_or(1)) {
    return false;
  }
  const double accounted = amount(job_.usage.cpu_time.value_or(Millis()).count());
  const bool saw_the_work = cpu_watched_ + cpu_hidden_ >= 0.98 * accounted;
  // `jobfit run` may have watched only one of the job's commands.
  if (track.spans_run) {
    return !has_run_observer_ || saw_the_work;
  }
  // A job has no cgroup on a node before its first step there, or while a prolog runs. Only the
  // CPU time of a busy job can tell that from a stretch that was missed.
  const bool busy = accounted * 10 >= amount((end_ - start_).count());
  return !has_run_observer_ && busy && saw_the_work && cpu_hidden_ * 2 < cpu_watched_;
}

Figures FigureSum::figures() const {
  const auto held = [](double value, int64_t most) {
    return static_cast<int64_t>(std::min(std::round(value), amount(most)));
  };
  return {.peak_memory = to_bytes(peak_of(memory_.total)),
          .peak_node_memory = to_bytes(memory_.node_peak),
          .cpu_time = Millis(held(cpu_time_, kMaxSeconds * 1000)),
          .peak_cpu_percent = held(100 * peak_of(cpu_.total), kMaxCount),
          .oom_steps = std::max<int64_t>(std::ssize(killed_steps_), killed_ ? 1 : 0),
          .memory_whole = whole(memory_),
          .cpu_whole = whole(cpu_),
          .gpus = gpus_.totals()};
}

}  // namespace jobfit::service
