#include "server/writer.h"

namespace jobfit::server {
namespace {

/// Lets sync and other servers have the store's lock too, when writes never stop.
constexpr Millis kBreath(3);

}  // namespace

Status guarded(const Writer::Work& work, store::Store& store) {
  try {
    return work(store);
  } catch (const std::exception& error) {
    return fail("internal error: {}", error.what());
  }
}

Writer::Writer(store::Store store) : store_(std::move(store)), thread_([this] { serve(); }) {}

Writer::~Writer() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

Status Writer::write(const Work& work) {
  Task task{work};
  std::future<Status> done = task.done.get_future();
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(&task);
  }
  wake_.notify_one();
  return done.get();
}

Status Writer::commit(const std::vector<Task*>& tasks) {
  store::Database& database = store_.database();
  TRY_ASSIGN(auto transaction, store::Transaction::begin(database, store::Access::kWrite));
  for (Task* task : tasks) {
    TRY(database.run("SAVEPOINT task"));
    task->outcome = guarded(task->work, store_);
    // Some errors, such as a full disk, have rolled back the whole transaction.
    if (!task->outcome.ok() && !database.run("ROLLBACK TO task").ok()) {
      return task->outcome;
    }
    TRY(database.run("RELEASE task"));
  }
  return transaction.commit();
}

void Writer::serve() {
  while (true) {
    std::vector<Task*> tasks;
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
      tasks.swap(waiting_);
    }
    if (tasks.empty()) {
      return;
    }
    const Status committed = commit(tasks);
    for (Task* task : tasks) {
      // The task's owner may go the moment that it has its answer.
      std::promise<Status> done = std::move(task->done);
      done.set_value(committed.ok() ? task->outcome
                                    : Error{committed.error().message, false, Cause::kBusy});
    }
    if (tasks.size() > 2) {
      std::this_thread::sleep_for(kBreath);
    }
  }
}

}  // namespace jobfit::server
