#include "job/profile.h"

#include <algorithm>
#include <numeric>

namespace jobfit {
namespace {

/// Below this many slices, stacks are given up before time is.
constexpr size_t kSlicesWorthKeeping = 128;

int64_t capped_sum(int64_t a, int64_t b) {
  return std::min(a + b, kMaxBytes);
}

Instant start_of(Instant at, Millis width) {
  return at - at.time_since_epoch() % width;
}

size_t entries_of(const Profile& profile) {
  size_t entries = 0;
  for (const auto& [from, slice] : profile.slices) {
    entries += slice.spent.size();
  }
  return entries;
}

HighWater renumbered(const HighWater& peak, std::span<const StackId> stacks) {
  HighWater moved{peak.bytes, peak.at};
  for (const auto& [stack, bytes] : peak.held) {
    int64_t& sum = moved.held[stacks[stack]];
    sum = capped_sum(sum, bytes);
  }
  return moved;
}

/// A stack counts for its largest share of any one slice, so that what a job begins to do on its
/// third day is not rare. A caller counts for all its callees, and so for no less than any.
std::vector<double> weights_of(const Profile& profile) {
  std::vector<double> weights(profile.calls.size());
  for (const auto& [from, slice] : profile.slices) {
    const double watched = amount(std::max<Micros>(slice.watched, kFinestSlice).count());
    for (const auto& [where, spent] : slice.spent) {
      weights[where.stack] = std::max(weights[where.stack], amount(spent.time.count()) / watched);
    }
  }
  if (profile.peak) {
    for (const auto& [stack, bytes] : profile.peak->held) {
      weights[stack] += amount(bytes) / std::max(amount(profile.peak->bytes), 1.0);
    }
  }
  if (profile.last) {
    weights[profile.last->stack] += 1e6;
  }
  for (size_t place = weights.size() - 1; place > 0; --place) {
    weights[profile.calls[place].caller] += weights[place];
  }
  return weights;
}

}  // namespace

Spent& Spent::operator+=(const Spent& more) {
  time = Micros(capped_sum(time.count(), more.time.count()));
  bytes = capped_sum(bytes, more.bytes);
  return *this;
}

void Slice::note(Gauge gauge, double value, double seconds) {
  if (seconds <= 0) {
    return;
  }
  Level& known = levels[static_cast<size_t>(gauge)];
  const double total = known.seconds + seconds;
  known = {static_cast<float>(gauge == Gauge::kMemory || gauge == Gauge::kGpuMemory
                                  ? std::max<double>(known.value, value)
                                  : known.value + (value - known.value) * seconds / total),
           static_cast<float>(std::min(total, amount(kMaxSeconds)))};
}

std::optional<double> Slice::level(Gauge gauge) const {
  const Level& known = levels[static_cast<size_t>(gauge)];
  return known.seconds > 0 ? std::optional<double>(known.value) : std::nullopt;
}

void Slice::add(const Slice& other, std::span<const StackId> stacks) {
  watched = Micros(capped_sum(watched.count(), other.watched.count()));
  for (const auto& [where, more] : other.spent) {
    spent[{stacks.empty() ? where.stack : stacks[where.stack], where.doing, where.main_thread}] +=
        more;
  }
  for (size_t place = 0; place < kGauges; ++place) {
    note(static_cast<Gauge>(place), other.levels[place].value, other.levels[place].seconds);
  }
}

std::vector<uint32_t> Profile::path(StackId stack) const {
  std::vector<uint32_t> places;
  for (; stack != 0; stack = calls[stack].caller) {
    places.push_back(calls[stack].line);
  }
  std::ranges::reverse(places);
  return places;
}

CallStack Profile::stack_of(StackId stack) const {
  CallStack whole;
  for (const uint32_t place : path(stack)) {
    whole.push_back(lines[place]);
  }
  return whole;
}

Instant Profile::end() const {
  if (slices.empty()) {
    return last ? last->until : stream.began;
  }
  const auto& [from, slice] = *slices.rbegin();
  return std::clamp(
      std::max(from + std::chrono::ceil<Millis>(slice.watched), last ? last->until : from), from,
      from + width);
}

std::string Profile::title() const {
  return rank ? fmt::format("rank {} on {}", rank->number, stream.node) : stream.node;
}

uint32_t ProfileBuilder::line_of(const CodeLine& line) {
  const auto [known, is_new] = lines_.try_emplace(line, profile.lines.size());
  if (is_new) {
    profile.lines.push_back(line);
    text_bytes_ += line.function.size() + line.file.size();
  }
  return known->second;
}

StackId ProfileBuilder::link(StackId caller, uint32_t line) {
  const auto [known, is_new] =
      calls_.try_emplace(uint64_t{caller} << 32 | line, profile.calls.size());
  if (is_new) {
    profile.calls.push_back({caller, line});
  }
  return known->second;
}

StackId ProfileBuilder::call(StackId caller, const CodeLine& line) {
  return link(caller, line_of(line));
}

Slice& ProfileBuilder::slice_at(Instant at) {
  return profile.slices[start_of(at, profile.width)];
}

void ProfileBuilder::widen() {
  profile.width *= 2;
  for (const auto& [from, slice] : std::exchange(profile.slices, {})) {
    slice_at(from).add(slice);
  }
}

void ProfileBuilder::keep_commonest(size_t calls) {
  const std::vector<double> weights = weights_of(profile);
  std::vector<StackId> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](StackId each) { return weights[each]; });
  std::vector<bool> kept(order.size());
  for (const StackId each : std::span(order).first(std::clamp<size_t>(calls, 1, order.size()))) {
    kept[each] = true;
  }
  const auto old_lines = std::exchange(profile.lines, {});
  const auto old_calls = std::exchange(profile.calls, {StackNode()});
  lines_.clear();
  calls_.clear();
  text_bytes_ = 0;
  const CodeLine rare{std::string(kRareStacks)};
  std::vector<StackId> moved(old_calls.size());
  for (size_t place = 1; place < old_calls.size(); ++place) {
    const auto [caller, line] = old_calls[place];
    moved[place] =
        kept[caller] ? call(moved[caller], kept[place] ? old_lines[line] : rare) : moved[caller];
  }
  for (auto& [from, slice] : profile.slices) {
    slice.add({.spent = std::exchange(slice.spent, {})}, moved);
  }
  if (profile.last) {
    profile.last->stack = moved[profile.last->stack];
  }
  if (profile.peak) {
    profile.peak = renumbered(*profile.peak, moved);
  }
}

void ProfileBuilder::keep_bounds() {
  const auto crowded = [&] { return entries_of(profile) > bounds_.entries; };
  while (profile.slices.size() > bounds_.slices ||
         (profile.slices.size() > kSlicesWorthKeeping && crowded())) {
    widen();
  }
  for (size_t calls = std::min(profile.calls.size(), bounds_.calls) / 2;
       calls > 0 &&
       (profile.calls.size() > bounds_.calls || text_bytes_ > bounds_.text_bytes || crowded());
       calls /= 2) {
    keep_commonest(calls);
  }
}

void ProfileBuilder::add(const Profile& other) {
  if (other.rate > 0) {
    profile.stream = other.stream;
    profile.rank = other.rank;
    profile.rate = other.rate;
  }
  profile.stacks = capped_sum(profile.stacks, other.stacks);
  profile.torn = capped_sum(profile.torn, other.torn);
  std::vector<uint32_t> lines;
  lines.reserve(other.lines.size());
  for (const CodeLine& line : other.lines) {
    lines.push_back(line_of(line));
  }
  std::vector<StackId> moved(other.calls.size());
  for (size_t place = 1; place < moved.size(); ++place) {
    moved[place] = link(moved[other.calls[place].caller], lines[other.calls[place].line]);
  }
  while (profile.width < other.width) {
    widen();
  }
  for (const auto& [from, slice] : other.slices) {
    slice_at(from).add(slice, moved);
  }
  if (other.last) {
    profile.last = {moved[other.last->stack], other.last->since, other.last->until};
  }
  if (other.peak && (!profile.peak || other.peak->bytes > profile.peak->bytes)) {
    profile.peak = renumbered(*other.peak, moved);
  }
  keep_bounds();
}

}  // namespace jobfit
