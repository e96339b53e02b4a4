#pragma once

#include <condition_variable>
#include <mutex>

#include <vector>

#include "service/api_client.h"

namespace jobfit::server {

/// How long a request waits for a locked store before it is told to come back.
constexpr Seconds kStorePatience(5);

inline Result<store::Store> connect_store(const service::Settings& settings) {
  return service::open_store(settings, store::Store::IfAbsent::kCreate, kStorePatience);
}

/// Connections to the store, each lent to one thread at a time.
class Pool {
 public:
  explicit Pool(const service::Settings& settings) : settings_(settings) {}

  /// Returns what `use(store)` does, which is a Result.
  template <class Use>
  auto lend(Use use) -> decltype(use(std::declval<store::Store&>())) {
    const Slot slot(*this);
    TRY_ASSIGN(store::Store store, take());
    auto result = use(store);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(store));
    return result;
  }

 private:
  /// A PostgreSQL server takes 100 in all by default.
  static constexpr int kMostConnections = 12;

  struct Slot {
    explicit Slot(Pool& owner) : pool(owner) {
      std::unique_lock lock(pool.mutex_);
      pool.freed_.wait(lock, [&] { return pool.lent_ < kMostConnections; });
      ++pool.lent_;
    }
    ~Slot() {
      const std::scoped_lock lock(pool.mutex_);
      --pool.lent_;
      pool.freed_.notify_one();
    }
    Pool& pool;
  };

  Result<store::Store> take() {
    {
      const std::scoped_lock lock(mutex_);
      if (!idle_.empty()) {
        store::Store store = std::move(idle_.back());
        idle_.pop_back();
        return store;
      }
    }
    return connect_store(settings_);
  }

  const service::Settings& settings_;
  std::mutex mutex_;
  std::condition_variable freed_;
  int lent_ = 0;
  std::vector<store::Store> idle_;
};

}  // namespace jobfit::server
