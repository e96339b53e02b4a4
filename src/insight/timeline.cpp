#include "insight/timeline.h"

#include <algorithm>

#include "base/text.h"
#include "job/gaps.h"

namespace jobfit::insight {
namespace {

constexpr int64_t kMostTicks = 1000;
constexpr size_t kMostProgramsOfTick = 64;
/// The kernel keeps this much of a process's name.
constexpr size_t kLongestProcessName = 15;
constexpr double kIdleCpus = 0.02;

/// Unknown only if both are.
double sum(double a, double b) {
  return std::isnan(a) ? b : std::isnan(b) ? a : a + b;
}

/// What a sample says of the `seconds` before it.
Tick reading_of(const Sample& sample, const Sample& before, double seconds) {
  const auto rate = [&](Metric metric) {
    const double rise = amount(sample[metric]).value_or(NAN) - amount(before[metric]).value_or(NAN);
    return rise >= 0 ? rise / 1000 / seconds : NAN;
  };
  Tick tick{.cpus = rate(Metric::kCpu), .memory = amount(sample[Metric::kMemory]).value_or(NAN)};
  tick.wanted_cpus = tick.cpus + sum(rate(Metric::kRunQueue), 0);
  bool all_known = true;
  for (const GpuUse& gpu : sample.gpus) {
    const auto& busy = gpu[GpuMetric::kBusy];
    const auto& processes = gpu[GpuMetric::kProcesses];
    all_known = all_known && (busy || processes);
    tick.gpus_used = sum(tick.gpus_used, busy > 0 || processes > 0 ? 1 : 0);
    tick.gpus_busy = sum(tick.gpus_busy, amount(busy).value_or(NAN) / 100);
  }
  tick.gpus_used = all_known ? tick.gpus_used : NAN;
  for (const ProgramUse& use : sample.programs) {
    tick.programs[use.name] = {amount(use.cpu) / seconds, amount(use.memory)};
  }
  return tick;
}

/// Adds a reading that covers `share` of the tick. `level` joins the figures that are not rates.
void fold(const Tick& reading, double share, double (*level)(double, double), Tick& tick) {
  for (const auto rate : {&Tick::cpus, &Tick::wanted_cpus, &Tick::gpus_busy}) {
    tick.*rate = sum(tick.*rate, reading.*rate * share);
  }
  tick.memory = level(tick.memory, reading.memory);
  tick.gpus_used = level(tick.gpus_used, reading.gpus_used);
  for (const auto& [name, load] : reading.programs) {
    if (tick.programs.size() < kMostProgramsOfTick || tick.programs.contains(name)) {
      Load& kept = tick.programs[name];
      kept = {kept.cpus + load.cpus * share, level(kept.memory, load.memory)};
    }
  }
}

double highest_tick(std::span<const Tick> ticks, double Tick::*field) {
  double most = NAN;
  for (const Tick& tick : ticks) {
    most = std::fmax(most, tick.*field);
  }
  return most;
}

std::vector<double> known_values(std::span<const Tick> ticks, double Tick::*field) {
  std::vector<double> values;
  for (const Tick& tick : ticks) {
    if (!std::isnan(tick.*field)) {
      values.push_back(tick.*field);
    }
  }
  return values;
}

double mean(std::span<const Tick> ticks, double Tick::*field) {
  const std::vector<double> values = known_values(ticks, field);
  double total = NAN;
  for (const double value : values) {
    total = sum(total, value / amount(std::ssize(values)));
  }
  return total;
}

Span core_of(const Timeline& timeline, Span span) {
  if (span.size() <= 2 * timeline.blur) {
    return span;
  }
  return {span.from + (span.from > 0 ? timeline.blur : 0),
          span.until - (span.until < timeline.ticks.size() ? timeline.blur : 0)};
}

double peak(const Timeline& timeline, Span span, double Tick::*field) {
  constexpr double kExplained = 1.1;
  const Span core = core_of(timeline, span);
  const size_t blur = timeline.blur;
  const auto in = [&](size_t from, size_t until) {
    const size_t all = timeline.ticks.size();
    return highest_tick(timeline.within({std::min(from, all), std::min(until, all)}), field);
  };
  const auto back = [&](size_t count) { return span.from - std::min(span.from, count); };
  const auto unexplained = [](double edge, double beyond) {
    return edge <= beyond * kExplained ? NAN : edge;
  };
  return std::fmax(in(core.from, core.until),
                   std::fmax(unexplained(in(back(blur), core.from), in(back(3 * blur), back(blur))),
                             unexplained(in(core.until, span.until + blur),
                                         in(span.until + blur, span.until + 3 * blur))));
}

std::vector<ProgramLoad> programs_in(std::span<const Tick> ticks) {
  std::map<std::string_view, Load> loads;
  const double watched = std::max(amount(std::ssize(known_values(ticks, &Tick::cpus))), 1.0);
  for (const Tick& tick : ticks) {
    for (const auto& [name, load] : tick.programs) {
      Load& kept = loads[name];
      kept = {kept.cpus + load.cpus / watched, std::max(kept.memory, load.memory)};
    }
  }
  std::vector<ProgramLoad> programs;
  programs.reserve(loads.size());
  for (const auto& [name, load] : loads) {
    programs.push_back({std::string(name), load});
  }
  std::ranges::stable_sort(programs, std::greater(), [](auto& each) { return each.load.cpus; });
  return programs;
}

}  // namespace

Timeline::Timeline(Instant began, Millis length, std::optional<int64_t> cpus)
    : start(began),
      width(std::max(std::chrono::ceil<Seconds>(length / kMostTicks), Seconds(1))),
      allocated_cpus(amount(cpus).value_or(INFINITY)),
      ticks(std::max<int64_t>((length + width - Millis(1)) / width, 0)) {}

void Timeline::add(std::span<const Chunk> streams) {
  std::vector<Tick> node(ticks.size());
  std::vector<double> watched(ticks.size());
  const auto place_of = [&](Instant at) { return amount(at - start) / amount(width); };
  std::vector<double> reaches;
  for (const Chunk& stream : streams) {
    const std::vector<Instant> times = times_of(stream.samples);
    for (size_t place = 1; place < times.size(); ++place) {
      if (follows_gap(times, place) || times[place] <= times[place - 1]) {
        continue;
      }
      const Tick reading = reading_of(stream.samples[place], stream.samples[place - 1],
                                      amount(times[place] - times[place - 1]));
      const double from = std::max(place_of(times[place - 1]), 0.0);
      const double until = std::min(place_of(times[place]), amount(std::ssize(ticks)));
      reaches.push_back(until - from);
      for (auto at = static_cast<int64_t>(from); amount(at) < until; ++at) {
        const double share = std::min(until, amount(at + 1)) - std::max(from, amount(at));
        fold(
            reading, share, [](double a, double b) { return std::fmax(a, b); }, node[at]);
        watched[at] += share;
      }
    }
  }
  for (size_t at = 0; at < ticks.size(); ++at) {
    // Counters tick, so a rate over a sliver is noise. Commands side by side add up.
    fold(node[at], 1 / std::clamp(watched[at], 0.5, 1.0), sum, ticks[at]);
    ticks[at].wanted_cpus = std::min(ticks[at].wanted_cpus, allocated_cpus);
  }
  if (!reaches.empty()) {
    std::ranges::sort(reaches);
    blur =
        std::max(blur, static_cast<size_t>(std::max(reaches[reaches.size() * 3 / 4], 0.0) + 1.5));
  }
}

double Timeline::coverage() const {
  return ticks.empty()
             ? 0
             : amount(std::ssize(known_values(ticks, &Tick::cpus))) / amount(std::ssize(ticks));
}

Needs needs_of(const Timeline& timeline, Span span) {
  const auto core = timeline.within(core_of(timeline, span));
  std::vector<double> wanted = known_values(core, &Tick::wanted_cpus);
  std::ranges::sort(wanted);
  const double mean_cpus = mean(timeline.within(span), &Tick::cpus);
  return {.mean_cpus = mean_cpus,
          .peak_cpus = std::fmax(highest_tick(core, &Tick::cpus), mean_cpus),
          .usual_cpus = wanted.empty() ? NAN : wanted[(wanted.size() - 1) * 9 / 10],
          .memory = peak(timeline, span, &Tick::memory),
          .gpus_used = peak(timeline, span, &Tick::gpus_used),
          .gpus_busy = mean(core, &Tick::gpus_busy),
          .programs = programs_in(core)};
}

std::string name_of(const Needs& needs) {
  constexpr size_t kMostNames = 3;
  std::vector<std::string> names;
  for (const auto& [name, load] : needs.programs) {
    if (names.size() < kMostNames && load.cpus >= kIdleCpus &&
        load.cpus >= needs.programs.front().load.cpus / 10) {
      names.push_back(name);
    }
  }
  if (names.empty()) {
    // A process that begins and ends between two samples leaves its CPU time, and no name.
    return needs.mean_cpus < 5 * kIdleCpus ? "idle" : "short commands";
  }
  return join(names, " + ");
}

bool is_process_of(const Stage& stage, std::string_view process) {
  return std::ranges::any_of(stage.names, [&](std::string_view name) {
    if (!process.starts_with(name)) {
      return process.size() == kLongestProcessName && name.starts_with(process);
    }
    // As python3.11 is of python, and bowtie2-align-s of bowtie2.
    const std::string_view rest = process.substr(name.size());
    return rest.empty() || rest.front() == '-' || rest.front() == '.' || is_digit(rest.front());
  });
}

}  // namespace jobfit::insight
