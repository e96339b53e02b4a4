#pragma once

#include <thread>
#include <vector>

#include "base/channel.h"
#include "net/loop.h"
#include "net/server.h"

namespace jobfit::net {

/// The threads of one lane. They finish the tasks that they were given before it goes.
class Workers {
 public:
  void start(const Lane& lane) {
    most_ = lane.threads + lane.most_waiting;
    for (size_t i = 0; i < lane.threads; ++i) {
      threads_.emplace_back([this] {
        while (const auto task = tasks_.receive()) {
          (*task)();
        }
      });
    }
  }
  ~Workers() { tasks_.close(); }

  [[nodiscard]] bool full() const { return requests >= most_; }
  void run(Task task) { tasks_.send(std::move(task)); }

  /// Running and waiting.
  size_t requests = 0;

 private:
  size_t most_ = 0;
  Channel<Task> tasks_{SIZE_MAX};
  std::vector<std::jthread> threads_;
};

}  // namespace jobfit::net
