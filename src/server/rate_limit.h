#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace jobfit::server {

/// Lets each caller make `rate` requests a second, in bursts of five seconds' worth.
class RateLimit {
 public:
  explicit RateLimit(int64_t rate) : gap_(Clock::duration(std::chrono::seconds(1)) / rate) {}

  bool admit(const std::string& caller) {
    const auto now = Clock::now();
    const std::scoped_lock lock(mutex_);
    // The time until which the caller's requests so far would last at the steady rate.
    Clock::time_point& paid_until = callers_[caller];
    paid_until = std::max(paid_until, now);
    if (paid_until - now >= std::chrono::seconds(5)) {
      return false;
    }
    paid_until += gap_;
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::duration gap_;
  std::mutex mutex_;
  /// Only callers who have proved who they are come here, which bounds it.
  std::map<std::string, Clock::time_point> callers_;
};

}  // namespace jobfit::server
