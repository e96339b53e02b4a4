#pragma once

#include <algorithm>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <thread>

#include "base/process.h"

namespace jobfit {

/// Tries until `holds` does, and throws if it does not within three minutes. The pauses grow, since
/// some conditions are a flag and others ask a scheduler.
inline void eventually(const std::string& what, const std::function<bool()>& holds) {
  const Deadline deadline = deadline_in(Seconds(180));
  for (Millis pause(4); !holds(); pause = std::min(pause + pause / 4, Millis(150))) {
    if (Deadline::clock::now() > deadline) {
      throw std::runtime_error("timed out waiting until " + what);
    }
    std::this_thread::sleep_for(pause);
  }
}

inline void eventually(const std::function<bool()>& holds,
                       std::source_location place = std::source_location::current()) {
  eventually(fmt::format("{}:{} holds", place.file_name(), place.line()), holds);
}

}  // namespace jobfit
