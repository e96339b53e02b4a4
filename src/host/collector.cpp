#include "host/collector.h"

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

namespace jobfit::host {

using Clock = std::chrono::steady_clock;

/// One thread's work.
struct Runner::Shift {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::shared_ptr<Collector>> waiting;
  Pass pass = Pass::kFull;
  /// When the reading in progress began.
  std::optional<Clock::time_point> reading_since;
  bool over = false;

  [[nodiscard]] bool idle() const { return waiting.empty() && !reading_since; }

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return over || !waiting.empty(); });
      if (over) {
        return;
      }
      const std::shared_ptr<Collector> collector = std::move(waiting.front());
      waiting.pop_front();
      const Pass asked = pass;
      const auto began = Clock::now();
      reading_since = began;
      lock.unlock();
      collector->findings = {};
      collector->outcome = collector->read(asked, collector->findings);
      collector->took = Clock::now() - began;
      collector->busy = false;
      lock.lock();
      reading_since.reset();
      if (idle()) {
        changed.notify_all();
      }
    }
  }

  /// Null if the system has no thread to give.
  static std::shared_ptr<Shift> start() {
    auto shift = std::make_shared<Shift>();
    // The program's signals are not for this thread.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    try {
      std::thread([shift] { shift->work(); }).detach();
    } catch (const std::system_error&) {
      shift.reset();
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return shift;
  }
};

Runner::~Runner() {
  if (shift_) {
    const std::scoped_lock lock(shift_->mutex);
    shift_->over = true;
    shift_->changed.notify_all();
  }
}

void Runner::run(const Collectors& collectors, Pass pass) {
  std::deque<std::shared_ptr<Collector>> left;
  for (const auto& collector : collectors) {
    if (!collector->busy.exchange(true)) {
      left.push_back(collector);
    }
  }
  // One cause can hang a collector of every job, and they should not all cost the full wait.
  for (Millis patience = patience_; !left.empty(); patience = patience_ / 10) {
    const std::shared_ptr<Shift> shift = shift_ ? shift_ : Shift::start();
    if (!shift) {
      break;
    }
    shift_ = shift;
    std::unique_lock lock(shift->mutex);
    shift->pass = pass;
    shift->waiting.swap(left);
    shift->changed.notify_all();
    while (!shift->idle()) {
      const auto since = shift->reading_since;
      if (since && Clock::now() >= *since + patience) {
        shift->over = true;
        shift->waiting.swap(left);
        shift_.reset();
        break;
      }
      shift->changed.wait_until(lock, since.value_or(Clock::now()) + patience);
    }
  }
  for (const auto& collector : left) {
    collector->findings = {};
    collector->outcome = fail("cannot start a thread");
    collector->busy = false;
  }
}

}  // namespace jobfit::host
