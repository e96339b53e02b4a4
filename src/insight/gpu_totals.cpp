#include "insight/gpu_totals.h"

#include <algorithm>
#include <cmath>

#include "job/gaps.h"

namespace jobfit::insight {
namespace {

/// Percent. Below it a GPU may lower its clock for want of work.
constexpr int64_t kWorking = 50;
/// A straggler's clock is below this share of its peers', over at least this many seconds.
constexpr double kFarBehind = 0.8;
constexpr double kLeastCompared = 120;

/// JAX takes three quarters of the card, and TensorFlow nearly all.
bool is_framework_share(double share) {
  return (share >= 0.73 && share <= 0.81) || share >= 0.88;
}

bool can_compare(const GpuTotals& gpu) {
  return gpu.working_clock.seconds >= kLeastCompared && !gpu.uuid.starts_with("MIG-");
}

/// Of the two in the middle, the one with the slower clock.
const GpuTotals* median_peer(const GpuTotals& gpu, const std::vector<const GpuTotals*>& by_clock) {
  std::vector<const GpuTotals*> peers = by_clock;
  std::erase_if(peers,
                [&](const GpuTotals* peer) { return peer == &gpu || peer->model != gpu.model; });
  return peers.empty() ? nullptr : peers[(peers.size() - 1) / 2];
}

std::string straggler_evidence(const Job& job, const GpuTotals& gpu, const GpuTotals& peer) {
  std::string text = fmt::format(
      "in job {} it worked at {:.0f} MHz for {}, while its peers' median was {:.0f} MHz", job.id,
      *gpu.working_clock.mean(), format_duration(to_seconds(gpu.working_clock.seconds)),
      *peer.working_clock.mean());
  if (gpu.working_temperature.mean() && peer.working_temperature.mean()) {
    text += fmt::format("; it was at {:.0f} C, against {:.0f}", *gpu.working_temperature.mean(),
                        *peer.working_temperature.mean());
  }
  return text;
}

}  // namespace

void Integral::add(std::optional<int64_t> value, double span) {
  if (value) {
    sum += amount(*value) * span;
    seconds += span;
  }
}

std::optional<double> Integral::mean() const {
  return seconds > 0 ? std::optional(sum / seconds) : std::nullopt;
}

std::optional<double> GpuTotals::busy_seconds() const {
  return busy.seconds > 0 ? std::optional(busy.sum / 100) : std::nullopt;
}

std::optional<double> GpuTotals::joules() const {
  return power.seconds > 0 ? std::optional(power.sum / 1000) : std::nullopt;
}

void GpuSum::add_memory(const GpuUse& use, Tracked& gpu) {
  GpuTotals& totals = gpu.totals;
  if (const auto& size = use[GpuMetric::kMemorySize]; size > 0) {
    totals.size = Bytes(*size);
  }
  const auto& memory = use[GpuMetric::kMemory];
  if (!memory) {
    return;
  }
  const double size = amount(totals.size).value_or(NAN);
  if (amount(totals.peak_memory).value_or(0) < 0.1 * size &&
      is_framework_share(amount(*memory) / size)) {
    gpu.leap = memory;
  }
  totals.peak_memory = std::max(totals.peak_memory.value_or(Bytes()), Bytes(*memory));
  totals.grabbed = gpu.leap && amount(*totals.peak_memory) < amount(*gpu.leap) + 0.05 * size;
}

void GpuSum::add(const Chunk& stream) {
  const std::vector<Instant> times = times_of(stream.samples);
  for (size_t place = 0; place < times.size(); ++place) {
    const Instant at = times[place];
    const Instant since = place == 0 || follows_gap(times, place) ? at : times[place - 1];
    for (const GpuUse& use : stream.samples[place].gpus) {
      Tracked& gpu = gpus_[{stream.stream.node, use.uuid}];
      GpuTotals& totals = gpu.totals;
      totals.model = use.model;
      // Commands that ran side by side on one GPU saw the same time.
      const double span = std::max(amount(at - std::max(since, totals.last)), 0.0);
      totals.last = std::max(totals.last, at);
      totals.held += span;
      totals.memory_known += use[GpuMetric::kMemory] ? span : 0;
      const auto busy = std::min<std::optional<int64_t>>(use[GpuMetric::kBusy], 100);
      totals.busy.add(busy, span);
      totals.most_busy = std::max(totals.most_busy, busy.value_or(0));
      totals.power.add(use[GpuMetric::kPower], span);
      if (busy >= kWorking) {
        totals.working_clock.add(use[GpuMetric::kClock], span);
        totals.working_temperature.add(use[GpuMetric::kTemperature], span);
      }
      add_memory(use, gpu);
    }
  }
}

std::vector<GpuTotals> GpuSum::totals() const {
  std::vector<GpuTotals> all;
  for (const auto& [key, gpu] : gpus_) {
    GpuTotals& totals = all.emplace_back(gpu.totals);
    std::tie(totals.node, totals.uuid) = key;
  }
  return all;
}

void add_gpu_usage(const Job& job, const std::vector<GpuTotals>& gpus, bool whole, Usage& usage) {
  if (gpus.empty()) {
    return;
  }
  // A command outside Slurm holds a GPU only while it has it open.
  const double run = job.cluster == "local" ? 0 : amount(job.elapsed).value_or(0);
  const auto all_know = [&](auto seconds_known) {
    return whole && std::ssize(gpus) >= job.request.gpus.value_or(0) &&
           std::ranges::all_of(gpus, [&](const GpuTotals& gpu) {
             return seconds_known(gpu) > 0 &&
                    seconds_known(gpu) >= 0.9 * std::max(gpu.held, run - 30);
           });
  };
  double memory = 0;
  double busy = 0;
  double joules = 0;
  std::optional<Bytes> fullest;
  for (const GpuTotals& gpu : gpus) {
    memory += amount(gpu.peak_memory).value_or(0);
    busy += gpu.busy_seconds().value_or(0);
    joules += gpu.joules().value_or(0);
    fullest = std::max(fullest, gpu.peak_memory);
    if (gpu.size) {
      usage.card_memory = std::min(usage.card_memory.value_or(*gpu.size), *gpu.size);
    }
  }
  if (fullest > Bytes() && all_know([](const GpuTotals& gpu) { return gpu.memory_known; })) {
    usage.peak_gpu_memory = std::max(usage.peak_gpu_memory.value_or(Bytes()), to_bytes(memory));
    usage.peak_card_memory = gpus.size() == 1 ? usage.peak_gpu_memory : fullest;
    usage.gpu_memory_grabbed = std::ranges::any_of(gpus, &GpuTotals::grabbed) ? 1 : 0;
  } else if (usage.peak_gpu_memory) {
    usage.peak_gpu_memory = std::max(usage.peak_gpu_memory, fullest);
  }
  if (all_know([](const GpuTotals& gpu) { return gpu.busy.seconds; })) {
    usage.gpu_time = Millis(std::llround(std::min(busy, amount(kMaxSeconds)) * 1000));
    usage.gpus_used = std::ranges::count_if(gpus, &GpuTotals::worked);
  }
  if (all_know([](const GpuTotals& gpu) { return gpu.power.seconds; })) {
    usage.gpu_joules = std::llround(std::min(joules, amount(kMaxBytes)));
  }
}

std::vector<std::pair<std::string, Card>> stragglers(const Job& job,
                                                     const std::vector<GpuTotals>& gpus) {
  std::vector<const GpuTotals*> by_clock;
  for (const GpuTotals& gpu : gpus) {
    if (can_compare(gpu)) {
      by_clock.push_back(&gpu);
    }
  }
  std::ranges::sort(by_clock, {}, [](const GpuTotals* gpu) { return gpu->working_clock.mean(); });
  std::vector<std::pair<std::string, Card>> found;
  for (const GpuTotals* gpu : by_clock) {
    const GpuTotals* peer = median_peer(*gpu, by_clock);
    // One that draws much more power has heavier work, which lowers any card's clock.
    if (peer != nullptr && *gpu->working_clock.mean() < kFarBehind * *peer->working_clock.mean() &&
        gpu->power.mean().value_or(0) <= 1.2 * peer->power.mean().value_or(INFINITY)) {
      const Instant first = gpu->last - to_seconds(gpu->held);
      found.emplace_back(
          gpu->node,
          Card{.uuid = gpu->uuid,
               .model = gpu->model,
               .memory = gpu->size,
               .at = gpu->last,
               .flags = {{"straggler", straggler_evidence(job, *gpu, *peer), first, gpu->last}}});
    }
  }
  return found;
}

}  // namespace jobfit::insight
