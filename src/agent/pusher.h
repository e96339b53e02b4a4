#pragma once

#include <atomic>
#include <condition_variable>

#include "agent/outbox.h"
#include "agent/settings.h"
#include "base/process.h"
#include "net/client.h"

namespace jobfit::agent {

/// The wait before the next push, given a number from 0 to 1 drawn by chance. Agents that started
/// together, or lost their server together, must not come together.
Millis push_delay(Millis interval, int failures, std::optional<Seconds> retry_after, double chance);

/// Empties the outbox into the server. A segment is removed only once the server has it for good.
class Pusher {
 public:
  static Result<std::shared_ptr<Pusher>> open(const Settings& settings,
                                              std::shared_ptr<Outbox> outbox);

  /// Sends all that waits.
  Status push();
  /// Pushes now and then until `finish`. For a thread of its own.
  void run();
  /// Asks for a last push, and waits for it no longer than this.
  void finish(Millis patience);

  std::atomic<int64_t> sent_samples = 0;
  /// Those that the server will never take.
  std::atomic<int64_t> refused_samples = 0;
  std::atomic<int64_t> failures = 0;
  /// When the server last took a batch, in seconds since 1970; 0 if it has not.
  std::atomic<int64_t> last_success = 0;

 private:
  Pusher(Settings settings, std::shared_ptr<Outbox> outbox, net::Client client)
      : settings_(std::move(settings)), outbox_(std::move(outbox)), client_(std::move(client)) {}

  [[nodiscard]] Result<std::string> authorization() const;
  Status send(const Batch& batch);
  Status drain();

  const Settings settings_;
  const std::string node_ = node_name(settings_);
  const std::shared_ptr<Outbox> outbox_;
  net::Client client_;
  std::optional<Seconds> retry_after_;
  Deadline next_heartbeat_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool finishing_ = false;
  bool finished_ = false;
};

}  // namespace jobfit::agent
