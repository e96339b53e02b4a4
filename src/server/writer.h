#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "store/store.h"

namespace jobfit::server {

/// Does all of the requests' writes on one thread. Those that gather while a transaction commits
/// share the next, so the disk is flushed once for many.
class Writer {
 public:
  using Work = std::function<Status(store::Store&)>;

  explicit Writer(store::Store store);
  ~Writer();

  /// Returns once the work is durable, or has failed and left nothing behind.
  Status write(const Work& work);

 private:
  struct Task {
    const Work& work;
    Status outcome;
    std::promise<Status> done;
  };

  void serve();
  Status commit(const std::vector<Task*>& tasks);

  store::Store store_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Task*> waiting_;
  bool stopping_ = false;
  std::thread thread_;
};

/// Runs the work, and turns an exception into an error, so that it costs no more than that work.
Status guarded(const Writer::Work& work, store::Store& store);

}  // namespace jobfit::server
