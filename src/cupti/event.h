#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>

namespace jobfit::cupti {

/// Happens once, and has one waiter. It is a bare futex because glibc 2.28 has no sem_clockwait,
/// and sem_timedwait would follow steps of the clock.
class Event {
 public:
  void set() {
    happened_ = 1;
    syscall(SYS_futex, &happened_, FUTEX_WAKE_PRIVATE, 1);
  }

  /// Whether it has happened within that time.
  bool wait(int64_t millis) {
    timespec until = {};
    clock_gettime(CLOCK_MONOTONIC, &until);
    const int64_t nanos = until.tv_nsec + millis * 1'000'000;
    until = {until.tv_sec + nanos / 1'000'000'000, nanos % 1'000'000'000};
    while (happened_ == 0) {
      if (syscall(SYS_futex, &happened_, FUTEX_WAIT_BITSET_PRIVATE, 0, &until, nullptr,
                  FUTEX_BITSET_MATCH_ANY) != 0 &&
          errno != EINTR) {
        break;
      }
    }
    return happened_ != 0;
  }

 private:
  std::atomic<uint32_t> happened_ = 0;
};

}  // namespace jobfit::cupti
