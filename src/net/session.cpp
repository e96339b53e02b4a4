#include "net/session.h"

#include "base/text.h"
#include "net/message.h"
#include "net/reply.h"
#include "net/url.h"

namespace jobfit::net {
namespace {

/// A refused body up to this size is read and dropped, which costs less than a new handshake.
constexpr size_t kMostDroppedBytes = 64 * kKiB;
/// How long a client has to read a last answer. Closing on unread bytes would reset it away.
constexpr Seconds kLinger{2};
constexpr Millis kFeedPause{250};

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

void end_if_done(Hub& hub) {
  if (hub.stopping && hub.sessions.empty()) {
    hub.loop.let_end();
  }
}

}  // namespace

class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Hub& hub, Wire wire, std::string peer, bool admitted)
      : hub_(hub),
        wire_(std::move(wire)),
        waiter_(hub.loop, wire_.descriptor()),
        peer_(std::move(peer)),
        admitted_(admitted) {}

  void start() {
    hub_.open += admitted_ ? 1 : 0;
    allow(admitted_ ? hub_.options.transfer_timeout : kLinger);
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
    /// Of `Hub::body_bytes`.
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
    hub_.loop.post([self = shared_from_this()] { self->advance(); });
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
    const auto got = wire_.read(hub_.buffer);
    input_.append(hub_.buffer.data(), got.ok() ? got->bytes : 0);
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
      allow(hub_.options.idle_timeout);
      if (hub_.stopping) {
        close();
      }
      return true;
    }
    if (input_.empty()) {
      return false;
    }
    if (!turn_) {
      turn_ = std::make_unique<Turn>();
      allow(admitted_ ? hub_.options.transfer_timeout : kLinger);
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
    if (message.length > hub_.options.most_body_bytes) {
      return too_large();
    }
    if (const auto& screen = hub_.handlers.screen) {
      if (auto refused = or_500([&] { return screen(request, turn_->lane); })) {
        return refused;
      }
    }
    if (turn_->lane >= hub_.lanes.size()) {
      return refusal(500, "the server has no lane for this request");
    }
    if (hub_.lanes[turn_->lane].full()) {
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
    if (turn_->held_bytes > hub_.options.most_body_bytes) {
      return too_large();
    }
    if (hub_.body_bytes > hub_.options.most_waiting_bytes) {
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
                                    hub_.options.most_body_bytes));
  }

  Response shed() {
    ++hub_.shed;
    return refusal(503, "the server is overloaded");
  }

  void hold(size_t bytes) { hub_.body_bytes += bytes - std::exchange(turn_->held_bytes, bytes); }

  bool hand_over() {
    Workers& lane = hub_.lanes[turn_->lane];
    if (lane.full()) {
      answer(shed());
      return true;
    }
    ++lane.requests;
    deadline_ = Deadline::max();
    turn_->request.body = std::move(turn_->reader.message.body);
    lane.run([this, &lane, self = shared_from_this()]() mutable {
      Response response = or_500([&] { return hub_.handlers.handle(turn_->request); });
      hub_.loop.post([&lane, self = std::move(self), response = std::move(response)]() mutable {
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
                             !response.feed && !hub_.stopping};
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
    allow(hub_.options.transfer_timeout * static_cast<int64_t>(1 + output_.size() / (4 * kMiB)));
  }

  bool feed() {
    // A client has nothing more to say here, so a read tells only whether it has gone.
    if (const auto got = wire_.read(hub_.buffer); !got.ok() || got->ended()) {
      close();
      return false;
    }
    if (hub_.stopping) {
      return fed(std::nullopt);
    }
    deadline_ = Deadline::max();
    hub_.lanes[turn_->lane].run([this, self = shared_from_this()]() mutable {
      std::optional<std::string> text;
      try {
        text = turn_->feed();
      } catch (...) {
        // With no last chunk, the client knows that the feed was cut short.
        hub_.loop.post([self = std::move(self)] { self->close(); });
        return;
      }
      hub_.loop.post([self = std::move(self), text = std::move(text)] {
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
      if (self->deadline_ <= Deadline::clock::now()) {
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
    hub_.open -= admitted_ ? 1 : 0;
    hub_.sessions.erase(shared_from_this());
    end_if_done(hub_);
  }

  Hub& hub_;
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

void start_session(Hub& hub, Wire wire, std::string peer, bool admitted) {
  std::shared_ptr<Session> session;
  try {
    session = std::make_shared<Session>(hub, std::move(wire), std::move(peer), admitted);
  } catch (const std::runtime_error&) {
    return;  // The kernel will watch no more sockets.
  }
  hub.sessions.insert(session);
  session->start();
}

void end_sessions(Hub& hub) {
  hub.stopping = true;
  for (const auto& session : std::vector(hub.sessions.begin(), hub.sessions.end())) {
    session->close_if_idle();
  }
  end_if_done(hub);
}

}  // namespace jobfit::net
