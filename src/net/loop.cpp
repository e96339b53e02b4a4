#include "net/loop.h"

#include <poll.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace jobfit::net {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Socket = asio::posix::basic_stream_descriptor<Executor>;
using Timer =
    asio::basic_waitable_timer<Deadline::clock, asio::wait_traits<Deadline::clock>, Executor>;

struct UnlessCancelled {
  Task task;

  void operator()(const boost::system::error_code& code) const {
    if (code != asio::error::operation_aborted) {
      task();
    }
  }
};

}  // namespace

struct Loop::State {
  asio::io_context context{1};
  /// Keeps it running while all that is left is with other threads.
  asio::executor_work_guard<Executor> running{context.get_executor()};
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::post(Task task) {
  asio::post(state_->context, std::move(task));
}

void Loop::run() {
  state_->context.run();
}

void Loop::let_end() {
  state_->running.reset();
}

struct Waiter::State {
  State(const Executor& executor, int descriptor) : timer(executor), socket(executor, descriptor) {}

  Timer timer;
  Socket socket;
};

Waiter::Waiter(Loop& loop, int socket)
    : state_(std::make_unique<State>(loop.state_->context.get_executor(), socket)) {}

Waiter::~Waiter() {
  stop();
}

void Waiter::when_ready(int events, Task task) {
  state_->socket.async_wait(events == POLLOUT ? Socket::wait_write : Socket::wait_read,
                            UnlessCancelled{std::move(task)});
}

void Waiter::alarm_at(Deadline when, Task task) {
  state_->timer.expires_at(when);
  state_->timer.async_wait(UnlessCancelled{std::move(task)});
}

void Waiter::stop() {
  state_->timer.cancel();
  state_->socket.release();
}

}  // namespace jobfit::net
