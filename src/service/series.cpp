#include "service/series.h"

#include <algorithm>

#include "base/text.h"
#include "store/gpus.h"
#include "store/nodes.h"
#include "store/profiles.h"
#include "store/series.h"

namespace jobfit::service {
namespace {

constexpr size_t kLongestName = 255;
constexpr size_t kMostPrograms = 32;
/// Sixteen cards in seven MIG instances each.
constexpr size_t kMostGpus = 128;
constexpr size_t kMostFlags = 32;
constexpr size_t kMostSteps = 100'000;
constexpr size_t kMostChunks = 20'000;

bool is_time(Instant at) {
  return at > Instant() && at < Instant(Seconds(kMaxSeconds));
}

bool is_figure(std::optional<int64_t> value) {
  return !value || (*value >= 0 && *value <= kMaxBytes);
}

/// These go into columns of text, which PostgreSQL holds to UTF-8.
bool is_name(const std::string& text) {
  return text.size() <= kLongestName && clean_text(text) == text;
}

bool is_sound(const GpuUse& use) {
  return is_name(use.uuid) && is_name(use.model) && std::ranges::all_of(use.values, is_figure);
}

bool is_sound(const Card& card) {
  return !card.uuid.empty() && is_name(card.uuid) && is_name(card.model) && is_time(card.at) &&
         is_figure(card.index) && is_figure(card.memory.value_or(Bytes()).count()) &&
         card.flags.size() <= kMostFlags &&
         std::ranges::all_of(card.flags, [](const GpuFlag& flag) {
           return is_name(flag.kind) && is_time(flag.first) && is_time(flag.last) &&
                  flag.evidence.size() <= kLongestEvidence &&
                  clean_text(flag.evidence) == flag.evidence;
         });
}

bool is_sound(const Sample& sample) {
  return std::ranges::all_of(sample.values, is_figure) &&
         std::ranges::all_of(sample.gpus, [](const GpuUse& use) { return is_sound(use); }) &&
         std::ranges::all_of(sample.programs, [](const ProgramUse& use) {
           return use.name.size() <= kLongestName && is_figure(use.cpu.count()) &&
                  is_figure(use.memory.count());
         });
}

bool is_sound(const StepUse& step) {
  return step.name.size() <= kLongestName && is_figure(step.oom_kills) &&
         is_figure(step.cpu.value_or(Millis()).count()) &&
         is_figure(step.peak_memory.value_or(Bytes()).count());
}

Status check(const Chunk& chunk) {
  const Stream& stream = chunk.stream;
  const std::vector<Sample>& samples = chunk.samples;
  const auto sound = [](const auto& part) { return is_sound(part); };
  const std::pair<bool, std::string_view> rules[] = {
      {!stream.node.empty() && (!stream.job_id.empty() || !chunk.cards.empty()),
       "it names no node or no job"},
      {chunk.cards.size() <= kMostGpus &&
           std::ranges::all_of(samples, [](auto& each) { return each.gpus.size() <= kMostGpus; }),
       "it has over 128 GPUs"},
      {std::ranges::all_of(chunk.cards, sound),
       "a card has no UUID, or a text, a time or a figure that is out of range"},
      {is_name(stream.cluster) && is_name(stream.node) && is_name(stream.job_id),
       "its cluster, node or job is not UTF-8 of at most 255 bytes"},
      {is_time(stream.began) && std::ranges::all_of(samples, is_time, &Sample::at),
       "a time is out of range"},
      {std::ranges::adjacent_find(samples, std::greater_equal(), &Sample::at) == samples.end(),
       "its times do not rise"},
      {std::ranges::all_of(samples, sound) && std::ranges::all_of(chunk.steps, sound),
       "a figure is negative or out of range, or a name is over 255 bytes"},
      {std::ranges::all_of(samples,
                           [](auto& each) { return each.programs.size() <= kMostPrograms; }),
       "a sample has over 32 programs"},
  };
  for (const auto& [holds, fault] : rules) {
    if (!holds) {
      return misuse("the series of job {} on {}: {}", quote(stream.job_id), quote(stream.node),
                    fault);
    }
  }
  return {};
}

}  // namespace

Status ingest(store::Store& store, const Batch& batch) {
  size_t steps = 0;
  for (const Chunk& chunk : batch) {
    TRY(check(chunk));
    steps += chunk.steps.size();
  }
  if (steps > kMostSteps || batch.size() > kMostChunks) {
    return misuse("a batch of series has at most {} chunks and {} steps", kMostChunks, kMostSteps);
  }
  for (const Chunk& chunk : batch) {
    for (const Card& card : chunk.cards) {
      TRY(store::save_card(store.database(), {chunk.stream.cluster, chunk.stream.node, card}));
    }
  }
  return store::add_series(store.database(), batch);
}

Status expire_unclaimed_series(store::Store& store, Time now) {
  // A sync may be down for this long, and lose nothing.
  const Time before = now - std::chrono::hours(6);
  constexpr size_t kAtOnce = 50;
  TRY_ASSIGN(const auto streams, store::unclaimed_streams(store.database(), before));
  for (size_t first = 0; first < streams.size(); first += kAtOnce) {
    TRY_ASSIGN(auto transaction,
               store::Transaction::begin(store.database(), store::Access::kWrite));
    for (size_t place = first; place < std::min(first + kAtOnce, streams.size()); ++place) {
      TRY(store::trim_stream(store.database(), streams[place], before));
    }
    TRY(transaction.commit());
  }
  return {};
}

Status expire_series(store::Store& store, Time before) {
  // Few at a time, so that other writers never wait long.
  constexpr int64_t kAtOnce = 50;
  for (int64_t looked_at = kAtOnce; looked_at == kAtOnce;) {
    TRY_ASSIGN(auto transaction,
               store::Transaction::begin(store.database(), store::Access::kWrite));
    TRY_ASSIGN(looked_at, store::drop_streams(store.database(), before, kAtOnce));
    TRY(looked_at < kAtOnce ? store::drop_cards(store.database(), before) : Status());
    TRY(looked_at < kAtOnce ? store::drop_old_pulses(store.database(), before) : Status());
    TRY(transaction.commit());
  }
  for (int64_t dropped = kAtOnce; dropped == kAtOnce;) {
    TRY_ASSIGN(auto transaction,
               store::Transaction::begin(store.database(), store::Access::kWrite));
    TRY_ASSIGN(dropped, store::drop_profiles(store.database(), before, kAtOnce));
    TRY(transaction.commit());
  }
  return {};
}

}  // namespace jobfit::service
