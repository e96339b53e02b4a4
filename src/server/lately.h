#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace jobfit::server {

/// Remembers for a while what has been done. Any thread may call it.
class Lately {
 public:
  [[nodiscard]] bool has(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = until_.find(key);
    return found != until_.end() && Clock::now() < found->second;
  }

  void add(const std::string& key, std::chrono::seconds span) {
    const std::scoped_lock lock(mutex_);
    // To forget costs only doing a thing again.
    if (until_.size() >= kMostKeys) {
      until_.clear();
    }
    until_[key] = Clock::now() + span;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kMostKeys = 50'000;

  std::mutex mutex_;
  std::map<std::string, Clock::time_point> until_;
};

}  // namespace jobfit::server
