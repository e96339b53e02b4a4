#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "pyprof/sampler.h"

namespace jobfit::pyprof {

/// Gives each distinct frame a number, until it has taken `most_bytes`.
class FrameTable {
 public:
  /// Stands for every frame that came when the table was full.
  static constexpr FrameId kOverflow = 0;
  /// Stands for the outer frames of a stack that is too deep.
  static constexpr FrameId kCut = 1;

  explicit FrameTable(size_t most_bytes = 32 << 20) : room_(most_bytes) {}

  FrameId add(std::string_view function, std::string_view file, int32_t line) {
    if (const auto known = ids_.find({function, file, line}); known != ids_.end()) {
      return known->second;
    }
    const size_t size = kEntrySize + function.size() + file.size();
    if (size > room_) {
      return kOverflow;
    }
    room_ -= size;
    const auto id = static_cast<FrameId>(frames_.size());
    frames_.push_back({std::string(function), std::string(file), line});
    ids_[{frames_.back().function, frames_.back().file, line}] = id;
    return id;
  }

  const Frame& operator[](FrameId id) const { return frames_[id]; }

 private:
  static constexpr size_t kEntrySize = 192;

  size_t room_;
  /// A deque moves nothing as it grows, so the keys below may point into it.
  std::deque<Frame> frames_ = {{.function = "(other)"}, {.function = "(outer frames)"}};
  std::map<std::tuple<std::string_view, std::string_view, int32_t>, FrameId> ids_;
};

}  // namespace jobfit::pyprof
