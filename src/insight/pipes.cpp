#include "insight/pipes.h"

#include <algorithm>
#include <set>

namespace jobfit::insight {
namespace {

constexpr double kBusy = 0.8;
constexpr double kShortestPipeShare = 0.03;

std::optional<Load> load_of(const Stage& stage, const Tick& tick) {
  std::optional<Load> total;
  for (const auto& [name, load] : tick.programs) {
    if (is_process_of(stage, name)) {
      total = {total.value_or(Load()).cpus + load.cpus,
               total.value_or(Load()).memory + load.memory};
    }
  }
  return total;
}

std::vector<Stage> distinct_stages(const Pipeline& pipe) {
  std::vector<Stage> stages;
  for (const Stage& stage : pipe.stages) {
    const auto same = std::ranges::find(stages, stage.names, &Stage::names);
    if (same != stages.end()) {
      same->threads = same->threads && stage.threads
                          ? std::optional(*same->threads + *stage.threads)
                          : std::nullopt;
      same->scales = same->scales || stage.scales;
    } else if (!stage.names.empty()) {
      stages.push_back(stage);
    }
  }
  return stages;
}

/// A sample is sure to name only busy programs. So a pipe runs from the first to the last time that
/// two stages are busy at once, or else for as long as its one busy stage is.
std::vector<size_t> ticks_of(const Timeline& timeline, std::span<const Stage> stages) {
  std::vector<std::vector<size_t>> busy(stages.size());
  std::vector<size_t> together;
  for (size_t at = 0; at < timeline.ticks.size(); ++at) {
    int count = 0;
    for (size_t stage = 0; stage < stages.size(); ++stage) {
      if (load_of(stages[stage], timeline.ticks[at]).value_or(Load()).cpus >= kBusyCpus) {
        busy[stage].push_back(at);
        ++count;
      }
    }
    if (count > 1) {
      together.push_back(at);
    }
  }
  const auto first = std::ranges::find_if(busy, [](const auto& ticks) { return !ticks.empty(); });
  if (first == busy.end()) {
    return {};
  }
  if (together.size() <= timeline.blur) {
    // With only filters beside it, it may as well be the same program on another line.
    return std::ranges::count(stages, false, &Stage::minor) > 1 ? *first : std::vector<size_t>();
  }
  std::vector<size_t> places;
  std::ranges::set_union(*first, together, std::back_inserter(places));
  std::erase_if(places, [&](size_t at) { return at < together.front() || at > together.back(); });
  return places;
}

StageUse use_of(const Stage& stage, std::span<const Tick* const> ticks, double allocated) {
  StageUse use{.name = stage.names.front()};
  Load total;
  double most = 0;
  for (const Tick* tick : ticks) {
    if (const auto load = load_of(stage, *tick)) {
      total = {total.cpus + load->cpus / amount(std::ssize(ticks)),
               std::max(total.memory, load->memory)};
      most = std::max(most, load->cpus);
      use.load = total;
      use.name = std::ranges::find_if(tick->programs, [&](auto& each) {
                   return is_process_of(stage, each.first);
                 })->first;
    }
  }
  const double seen = std::max(std::round(most), 1.0);
  // Some programs run threads beside those that they are told of.
  use.threads = stage.threads ? std::max(amount(*stage.threads), std::round(total.cpus))
                : stage.scales && std::isfinite(allocated) ? allocated
                                                           : seen;
  use.scales = stage.scales || (!stage.threads && seen > 1);
  return use;
}

double cpus_of(const StageUse& stage) {
  return stage.load.value_or(Load()).cpus;
}

/// `squeeze` is the CPUs that the job wanted over those that it got.
void judge(double allocated, double squeeze, PipeUse& pipe) {
  const auto fullness = [](const StageUse& stage) { return cpus_of(stage) / stage.threads; };
  const StageUse& fullest = *std::ranges::max_element(pipe.stages, {}, fullness);
  double total = 0;
  double serial = 0;
  for (const StageUse& stage : pipe.stages) {
    total += cpus_of(stage);
    serial = std::max(serial, stage.scales ? 0 : fullness(stage));
  }
  if (fullness(fullest) * squeeze >= kBusy) {
    pipe.limit = PipeUse::Limit::kStage;
    pipe.limiting_stage = fullest.name;
  } else if (total * squeeze >= kBusy * allocated) {
    pipe.limit = PipeUse::Limit::kCpus;
  }
  if (!std::isfinite(allocated)) {
    return;
  }
  // In times the measured length. What holds a pipe whose stages are not busy stays as it is.
  const bool waits = pipe.limit == PipeUse::Limit::kOther;
  const double now = waits ? 1 : std::max(total / allocated, fullness(fullest));
  const double floor = waits ? 1 : serial;
  std::set<double> counts = {std::ceil(allocated / 4), std::ceil(allocated / 2), allocated,
                             2 * allocated};
  if (floor > 0) {
    counts.insert(std::clamp(std::ceil(total / floor), 1.0, 2 * allocated));
  }
  for (const double cpus : counts) {
    pipe.trade.push_back(
        {static_cast<int64_t>(cpus), pipe.seconds * std::max(total / cpus, floor) / now});
  }
}

}  // namespace

std::vector<PipeUse> measure_pipes(const Timeline& timeline, std::span<const Pipeline> pipes) {
  const double fewest = std::max(amount(std::ssize(timeline.ticks)) * kShortestPipeShare,
                                 2.0 * static_cast<double>(timeline.blur));
  std::vector<PipeUse> measured;
  std::vector<bool> taken(timeline.ticks.size());
  for (const Pipeline& pipe : pipes) {
    const std::vector<Stage> stages = distinct_stages(pipe);
    std::vector<size_t> places = ticks_of(timeline, stages);
    std::erase_if(places, [&](size_t at) { return taken[at]; });
    if (amount(std::ssize(places)) < fewest) {
      continue;
    }
    std::vector<const Tick*> ticks;
    double used = 0;
    double wanted = 0;
    for (const size_t at : places) {
      taken[at] = true;
      ticks.push_back(&timeline.ticks[at]);
      used += std::fmax(ticks.back()->cpus, 0);
      wanted += std::fmax(ticks.back()->wanted_cpus, 0);
    }
    PipeUse& use = measured.emplace_back(
        PipeUse{.line = pipe.line, .seconds = timeline.seconds(places.size())});
    for (const Stage& stage : stages) {
      use.stages.push_back(use_of(stage, ticks, timeline.allocated_cpus));
    }
    judge(timeline.allocated_cpus, used > 0 ? std::max(wanted / used, 1.0) : 1, use);
  }
  return measured;
}

}  // namespace jobfit::insight
