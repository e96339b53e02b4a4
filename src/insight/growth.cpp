#include "insight/growth.h"

#include <algorithm>

namespace jobfit::insight {
namespace {

constexpr size_t kMostRises = 192;
constexpr size_t kRecentRises = 32;
/// Sizes are alike if they differ by no more than one part in this many.
constexpr int64_t kLikeness = 16;

}  // namespace

/// Each stack once.
std::vector<Growth::Rise> Growth::largest(std::span<const Rise> rises, size_t most) {
  std::vector<Rise> sorted(rises.begin(), rises.end());
  std::ranges::sort(sorted, {}, [](const Rise& each) -> const Frames& { return *each.frames; });
  std::vector<Rise> sums;
  for (const Rise& each : sorted) {
    if (sums.empty() || *sums.back().frames != *each.frames) {
      sums.push_back({each.frames});
    }
    sums.back().bytes += each.bytes;
  }
  std::ranges::stable_sort(sums, std::greater(), &Rise::bytes);
  sums.resize(std::min(sums.size(), most));
  return sums;
}

Growth::Rise* Growth::Process::recent_rise_of(int64_t bytes) {
  const std::span recent = std::span(rises).last(std::min(rises.size(), kRecentRises));
  const auto found = std::find_if(recent.rbegin(), recent.rend(), [&](const Rise& each) {
    return std::abs(each.bytes - bytes) <= bytes / kLikeness;
  });
  return found == recent.rend() ? nullptr : &*found;
}

void Growth::Process::fall(int64_t bytes) {
  const auto take_from = [&](Rise& each) {
    const int64_t part = std::min(each.bytes, bytes);
    each.bytes -= part;
    bytes -= part;
  };
  if (Rise* alike = recent_rise_of(bytes)) {
    take_from(*alike);
  }
  std::for_each(rises.rbegin(), rises.rend(), take_from);
  std::erase_if(rises, [](const Rise& each) { return each.bytes == 0; });
}

void Growth::Process::rise(int64_t bytes, const Frames& frames) {
  if (rises.size() >= kMostRises) {
    std::vector<Rise> fewer =
        largest(std::span(rises).first(rises.size() - kRecentRises), kMostRises / 2);
    fewer.insert(fewer.end(), rises.end() - kRecentRises, rises.end());
    rises = std::move(fewer);
  }
  if (rises.empty() || *rises.back().frames != frames) {
    rises.push_back({std::make_shared<const Frames>(frames)});
  }
  rises.back().bytes += bytes;
}

int64_t Growth::level_of(int pid) const {
  const auto found = processes_.find(pid);
  return found == processes_.end() ? 0 : found->second.level;
}

void Growth::note(int pid, int64_t level, int64_t touched, const Frames& frames) {
  Process& process = processes_[pid];
  const int64_t change = level - std::exchange(process.level, level);
  if (change > 0) {
    process.rise(change, frames);
  } else if (change < 0) {
    // A large fall hides a smaller rise in the same interval. Pages are also touched and freed at
    // once, so the rise is believed only if the whole fall is then that of an earlier rise.
    const bool hides =
        touched > 0 && touched <= -change && process.recent_rise_of(touched - change) != nullptr;
    process.fall(hides ? touched - change : -change);
    if (hides) {
      process.rise(touched, frames);
    }
  }
}

void Growth::forget_all_but(std::span<const int> pids) {
  std::erase_if(processes_,
                [&](const auto& each) { return std::ranges::count(pids, each.first) == 0; });
}

void Growth::settle(Instant now) {
  int64_t total = 0;
  for (const auto& [pid, process] : processes_) {
    total += process.level;
  }
  if (total <= highest_) {
    return;
  }
  highest_ = total;
  peaked_ = now;
  at_peak_.clear();
  for (const auto& [pid, process] : processes_) {
    at_peak_.insert(at_peak_.end(), process.rises.begin(), process.rises.end());
  }
}

std::optional<Growth::Peak> Growth::take_peak(size_t most_stacks) {
  const auto at = std::exchange(peaked_, std::nullopt);
  if (!at) {
    return std::nullopt;
  }
  Peak peak{highest_, *at};
  for (const Rise& each : largest(std::exchange(at_peak_, {}), most_stacks)) {
    peak.held.emplace_back(*each.frames, each.bytes);
  }
  return peak;
}

}  // namespace jobfit::insight
