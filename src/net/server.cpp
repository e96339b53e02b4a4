#include "net/server.h"

#include <poll.h>

#include <array>
#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <thread>
#include <unordered_set>

#include "base/channel.h"
#include "base/text.h"
#include "net/message.h"
#include "net/reply.h"
#include "net/socket.h"
#include "net/wire.h"

// One thread moves all bytes, and alone touches what is here. Handlers run on the lanes' threads.
namespace jobfit::net {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Clock = std::chrono::steady_clock;
using Task = std::function<void()>;

/// Connections beyond the limit that are kept long enough to be told so.
constexpr size_t kMostTurnedAway = 128;
/// For the store, child processes and the like.
constexpr size_t kSpareDescriptors = 128;
/// A refused body up to this size is read and dropped, which costs less than a new handshake.
constexpr size_t kMostDroppedBytes = 64 * kKiB;
/// How long a client has to read a last answer. Closing on unread bytes would reset it away.
constexpr Seconds kLinger{2};
constexpr Millis kFeedPause{250};
/// Reads or writes of one connection before the others get a turn.
constexpr int kStepsInTurn = 32;

/// Waits on a socket that it does not own, and on the clock.
class Waiter {
 public:
  Waiter(asio::io_context& loop, int socket) : socket_(loop.get_executor(), socket), timer_(loop) {}
  Waiter(const Waiter&) = delete;
  ~Waiter() { stop(); }

  void when_ready(int events, Task task) {
    socket_.async_wait(events == POLLOUT ? Socket::wait_write : Socket::wait_read,
                       Unless{std::move(task)});
  }
  /// Replaces the alarm before, unless that has already come due.
  void alarm_at(Deadline when, Task task) {
    timer_.expires_at(when);
    timer_.async_wait(Unless{std::move(task)});
  }
  void stop() {
    timer_.cancel();
    socket_.release();
  }

 private:
  using Socket = asio::posix::basic_stream_descriptor<Executor>;
  struct Unless {
    Task task;
    void operator()(const boost::system::error_code& code) const {
      if (code != asio::error::operation_aborted) {
        task();
      }
    }
  };

  Socket socket_;
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer_;
};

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

class Connection;

struct Shared {
  ServerOptions options;
  Handlers handlers;
  asio::io_context loop{1};
  /// Keeps the loop running while all that is left is with the workers.
  asio::executor_work_guard<Executor> running{loop.get_executor()};
  std::unordered_set<std::shared_ptr<Connection>> connections;
  std::deque<Workers> lanes;
  std::array<char, 16 * kKiB> buffer{};
  size_t body_bytes = 0;
  bool stopping = false;
  std::atomic<int64_t> open = 0;
  std::atomic<int64_t> refused = 0;
  std::atomic<int64_t> shed = 0;

  void post(Task task) { asio::post(loop, std::move(task)); }
  void end_if_done() {
    if (stopping && connections.empty()) {
      running.reset();
    }
  }
};

/// A handler's exception costs only its request.
template <class Call>
std::invoke_result_t<Call> or_500(const Call& call) {
  try {
    return call();
  } catch (const std::exception& error) {
    return refusal(500, fmt::format("the server failed: {}", error.what()));
  } catch (...) {
    return refusal(500, "the server failed");
  }
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, Wire wire, std::string peer, bool admitted)
      : shared_(shared),
        wire_(std::move(wire)),
        waiter_(shared.loop, wire_.descriptor()),
        peer_(std::move(peer)),
        admitted_(admitted) {}

  void start() {
    shared_.open += admitted_ ? 1 : 0;
    allow(admitted_ ? shared_.options.transfer_timeout : kLinger);
    advance();
  }

  void close_if_idle() {
    if (phase_ == Phase::kReading && output_.empty() && (!turn_ || turn_->answered)) {
      close();
    }
  }

 private:
  enum class Phase : uint8_t { kReading, kWorking, kFeeding, kEnding, kLingering, kClosed };

  /// One request and its answer. An idle connection has none.
  struct Turn {
    MessageReader reader{MessageReader::Kind::kRequest};
    Request request;
    size_t lane = 0;
    /// Of `Shared::body_bytes`.
    size_t held_bytes = 0;
    bool screened = false;
    bool answered = false;
    Framing framing;
    std::function<std::optional<std::string>()> feed;
  };

  /// Goes on until it must wait. Only one wait, for the socket or a worker, is ever under way.
  void advance() {
    for (int step = 0; step < kStepsInTurn; ++step) {
      if (phase_ == Phase::kClosed || !(output_.empty() ? next_step() : write())) {
        return;
      }
    }
    shared_.post([self = shared_from_this()] { self->advance(); });
  }

  // Steps return whether another can follow at once.
  bool next_step() {
    switch (phase_) {
      case Phase::kReading:
        return parse() || read();
      case Phase::kWorking:
        return hand_over();
      case Phase::kFeeding:
        return feed();
      case Phase::kEnding:
        wire_.finish();
        turn_.reset();
        allow(kLinger);
        phase_ = Phase::kLingering;
        return true;
      default:
        input_.clear();
        return read();
    }
  }

  bool go_on_after(const Result<Moved>& moved) {
    if (!moved.ok() || moved->ended()) {
      close();
    } else if (moved->wait != 0) {
      waiter_.when_ready(moved->wait, [self = shared_from_this()] { self->advance(); });
    }
    return moved.ok() && moved->bytes > 0;
  }

  bool read() {
    const auto got = wire_.read(shared_.buffer);
    input_.append(shared_.buffer.data(), got.ok() ? got->bytes : 0);
    return go_on_after(got);
  }

  bool write() {
    const auto sent = wire_.write(std::string_view(output_).substr(written_));
    written_ += sent.ok() ? sent->bytes : 0;
    if (written_ == output_.size()) {
      std::string().swap(output_);
      written_ = 0;
    }
    return go_on_after(sent);
  }

  /// False if it needs more input.
  bool parse() {
    if (turn_ && turn_->answered && turn_->reader.message.complete) {
      turn_.reset();
      input_.shrink_to_fit();
      allow(shared_.options.idle_timeout);
      if (shared_.stopping) {
        close();
      }
      return true;
    }
    if (input_.empty()) {
      return false;
    }
    if (!turn_) {
      turn_ = std::make_unique<Turn>();
      allow(admitted_ ? shared_.options.transfer_timeout : kLinger);
    }
    const size_t before = input_.size();
    Message& message = turn_->reader.message;
    if (const Status taken = turn_->reader.take(input_); !taken.ok()) {
      message.keep_alive = false;
      answer(refusal(message.head_too_large ? 431 : 400, taken.error().message));
      return true;
    }
    if (turn_->answered) {
      message.body.clear();
    } else if (message.has_head) {
      auto refused = std::exchange(turn_->screened, true) ? check_body() : check_head();
      if (refused) {
        answer(*std::move(refused));
      } else if (message.complete) {
        phase_ = Phase::kWorking;
      }
    }
    return input_.size() != before;
  }

  std::optional<Response> check_head() {
    Message& message = turn_->reader.message;
    Request& request = turn_->request;
    request = {.method = message.method, .headers = std::move(message.headers), .peer = peer_};
    if (!admitted_) {
      message.keep_alive = false;
      return refusal(503, "the server has too many connections");
    }
    if (const Status decoded = decode_target(message.target, request); !decoded.ok()) {
      return refusal(400, decoded.error().message);
    }
    if (message.length > shared_.options.most_body_bytes) {
      return too_large();
    }
    if (const auto& screen = shared_.handlers.screen) {
      if (auto refused = or_500([&] { return screen(request, turn_->lane); })) {
        return refused;
      }
    }
    if (turn_->lane >= shared_.lanes.size()) {
      return refusal(500, "the server has no lane for this request");
    }
    if (shared_.lanes[turn_->lane].full()) {
      return shed();
    }
    if (!message.complete && !message.old && awaits_leave()) {
      output_ = status_line(100) + "\r\n\r\n";
    }
    return std::nullopt;
  }

  /// Counts the bytes that came, not those promised, which cost a client nothing.
  std::optional<Response> check_body() {
    hold(turn_->reader.message.body.size());
    if (turn_->held_bytes > shared_.options.most_body_bytes) {
      return too_large();
    }
    if (shared_.body_bytes > shared_.options.most_waiting_bytes) {
      return shed();
    }
    return std::nullopt;
  }

  [[nodiscard]] bool awaits_leave() const {
    const auto expect = turn_->request.headers.find("expect");
    return expect != turn_->request.headers.end() && same_letters(expect->second, "100-continue");
  }

  [[nodiscard]] Response too_large() const {
    return refusal(413, fmt::format("the request's body is larger than {} bytes",
                                    shared_.options.most_body_bytes));
  }

  Response shed() {
    ++shared_.shed;
    return refusal(503, "the server is overloaded");
  }

  void hold(size_t bytes) { shared_.body_bytes += bytes - std::exchange(turn_->held_bytes, bytes); }

  bool hand_over() {
    Workers& lane = shared_.lanes[turn_->lane];
    if (lane.full()) {
      answer(shed());
      return true;
    }
    ++lane.requests;
    deadline_ = Deadline::max();
    turn_->request.body = std::move(turn_->reader.message.body);
    lane.run([this, &lane, self = shared_from_this()]() mutable {
      Response response = or_500([&] { return shared_.handlers.handle(turn_->request); });
      shared_.post([&lane, self = std::move(self), response = std::move(response)]() mutable {
        --lane.requests;
        self->answer(std::move(response));
        self->advance();
      });
    });
    return false;
  }

  void answer(Response response) {
    if (std::exchange(turn_->answered, true)) {
      phase_ = Phase::kEnding;
      return;
    }
    Message& message = turn_->reader.message;
    const bool droppable =
        message.length && *message.length <= kMostDroppedBytes && !awaits_leave();
    Framing& framing = turn_->framing;
    framing = {.head_only = message.method == "HEAD",
               .chunks = !message.old,
               .keep_alive = message.keep_alive && (message.complete || droppable) &&
                             !response.feed && !shared_.stopping};
    auto text = response_text(response, framing);
    if (!text.ok()) {
      text = response_text(refusal(500, text.error().message), framing);
    } else if (!framing.head_only) {
      turn_->feed = std::move(response.feed);
    }
    hold(0);
    std::string().swap(message.body);
    std::string().swap(turn_->request.body);
    send(*std::move(text));
    phase_ = framing.keep_alive ? Phase::kReading : Phase::kEnding;
    phase_ = turn_->feed ? Phase::kFeeding : phase_;
  }

  void send(std::string text) {
    output_ = std::move(text);
    allow(shared_.options.transfer_timeout * static_cast<int64_t>(1 + output_.size() / (4 * kMiB)));
  }

  bool feed() {
    // A client has nothing more to say here, so a read tells only whether it has gone.
    if (const auto got = wire_.read(shared_.buffer); !got.ok() || got->ended()) {
      close();
      return false;
    }
    if (shared_.stopping) {
      return fed(std::nullopt);
    }
    deadline_ = Deadline::max();
    shared_.lanes[turn_->lane].run([this, self = shared_from_this()]() mutable {
      std::optional<std::string> text;
      try {
        text = turn_->feed();
      } catch (...) {
        // With no last chunk, the client knows that the feed was cut short.
        shared_.post([self = std::move(self)] { self->close(); });
        return;
      }
      shared_.post([self = std::move(self), text = std::move(text)] {
        if (self->fed(text)) {
          self->advance();
        }
      });
    });
    return false;
  }

  bool fed(const std::optional<std::string>& text) {
    if (text && text->empty()) {
      waiter_.alarm_at(deadline_in(kFeedPause), [self = shared_from_this()] { self->advance(); });
      return false;
    }
    send(feed_text(text, turn_->framing));
    phase_ = text ? Phase::kFeeding : Phase::kEnding;
    return true;
  }

  /// The connection is closed unless it is allowed more time before then.
  void allow(Millis span) {
    deadline_ = deadline_in(span);
    waiter_.alarm_at(deadline_, [self = shared_from_this()] {
      if (self->deadline_ <= Clock::now()) {
        self->close();
      }
    });
  }

  /// Never while a worker has the turn.
  void close() {
    if (std::exchange(phase_, Phase::kClosed) == Phase::kClosed) {
      return;
    }
    if (turn_) {
      hold(0);
    }
    waiter_.stop();
    shared_.open -= admitted_ ? 1 : 0;
    shared_.connections.erase(shared_from_this());
    shared_.end_if_done();
  }

  Shared& shared_;
  Wire wire_;
  Waiter waiter_;
  std::string peer_;
  bool admitted_;
  Phase phase_ = Phase::kReading;
  Deadline deadline_;
  std::string input_;
  std::string output_;
  size_t written_ = 0;
  std::unique_ptr<Turn> turn_;
};

Status check(const ServerOptions& options, const Address& address) {
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return misuse("TLS needs both a certificate and its key");
  }
  if (options.certificate_file.empty() && !options.plain_anywhere && !address.is_loopback()) {
    return misuse("{} is not a loopback address, so it needs a TLS certificate and key",
                  quote(options.listen));
  }
  if (options.lanes.empty() ||
      std::ranges::any_of(options.lanes, [](const Lane& lane) { return lane.threads == 0; })) {
    return misuse("the server needs at least one thread for each kind of request");
  }
  return {};
}

}  // namespace

struct Server::State : Shared {
  Tls tls;
  std::string url;
  File listener;
  std::optional<Waiter> waiter;
  std::jthread thread;

  void accept() {
    for (int step = 0; step < kStepsInTurn && !stopping; ++step) {
      Address peer;
      File socket = accept_from(listener.descriptor(), peer);
      if (socket.is_open()) {
        take(std::move(socket), peer);
      } else if (errno == EAGAIN) {
        return waiter->when_ready(POLLIN, [this] { accept(); });
      } else if (errno != ECONNABORTED) {
        // Out of descriptors or memory: trying again at once would spin.
        return waiter->alarm_at(deadline_in(Millis(50)), [this] { accept(); });
      }
    }
    if (!stopping) {
      post([this] { accept(); });
    }
  }

  void take(File socket, const Address& peer) {
    const bool admitted = static_cast<size_t>(open) < options.most_connections;
    refused += admitted ? 0 : 1;
    if (!admitted && connections.size() - open >= kMostTurnedAway) {
      return;
    }
    auto wire = Wire::accepted(std::move(socket), tls);
    if (!wire.ok()) {
      return;
    }
    std::shared_ptr<Connection> connection;
    try {
      connection =
          std::make_shared<Connection>(*this, *std::move(wire), peer.numeric().host, admitted);
    } catch (const boost::system::system_error&) {
      return;  // The kernel will watch no more sockets.
    }
    connections.insert(connection);
    connection->start();
  }

  void stop() {
    stopping = true;
    waiter.reset();
    listener.close();
    for (const auto& connection : std::vector(connections.begin(), connections.end())) {
      connection->close_if_idle();
    }
    end_if_done();
  }
};

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}
Server::Server(Server&&) noexcept = default;

Server::~Server() {
  if (state_) {
    state_->post([state = state_.get()] { state->stop(); });
    state_->thread.join();
    state_->lanes.clear();
  }
}

Result<Server> Server::start(const ServerOptions& options, Handlers handlers) try {
  TRY_ASSIGN(const HostPort place, parse_host_port(options.listen));
  TRY_ASSIGN(auto addresses, resolve(place, deadline_in(options.transfer_timeout)));
  Address& address = addresses.front();
  TRY(check(options, address));

  auto state = std::make_unique<State>();
  state->options = options;
  state->handlers = std::move(handlers);
  if (!options.certificate_file.empty()) {
    TRY_ASSIGN(state->tls, server_tls(options.certificate_file, options.key_file));
  }
  constexpr size_t kOthers = kMostTurnedAway + kSpareDescriptors;
  const size_t allowed = allow_descriptors(options.most_connections + kOthers);
  state->options.most_connections =
      std::min(options.most_connections, allowed - std::min(kOthers, allowed / 2));
  TRY_ASSIGN(state->listener, listen_on(address));
  state->url = fmt::format("{}://{}", state->tls ? "https" : "http", address.numeric().text());
  state->waiter.emplace(state->loop, state->listener.descriptor());
  for (const Lane& lane : options.lanes) {
    state->lanes.emplace_back().start(lane);
  }
  state->thread = std::jthread([&running = *state] {
    running.accept();
    running.loop.run();
  });
  return Server(std::move(state));
} catch (const std::runtime_error& error) {
  return fail("cannot start the server: {}", error.what());
}

std::string Server::url() const {
  return state_->url;
}

ServerCounts Server::counts() const {
  return {state_->open, state_->refused, state_->shed};
}

}  // namespace jobfit::net
