#include "net/connection.h"

#include <poll.h>

#include <array>

#include "base/text.h"
#include "net/message.h"
#include "net/socket.h"

namespace jobfit::net {
namespace {

using Take = Connection::Take;

bool names_loopback(const HostPort& server) {
  const auto address = literal_address(server);
  return address ? address->is_loopback() : same_letters(server.host, "localhost");
}

Result<std::string> request_text(const Url& url, const Request& request) {
  Headers headers = request.headers;
  headers["host"] = url.server.text();
  headers.try_emplace("user-agent", "jobfit");
  if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
    headers["content-length"] = std::to_string(request.body.size());
  }
  const std::string target = url.prefix + encode_target(request.path, request.query);
  TRY_ASSIGN(const auto head,
             head_text(fmt::format("{} {} HTTP/1.1", request.method, target), headers));
  return head + request.body;
}

/// One request and its answer, on one connection.
class Exchange {
 public:
  Exchange(const ClientOptions& options, const Request& request, const Take* take,
           const std::atomic<bool>* stop)
      : options_(options),
        kind_(request.method == "HEAD" ? MessageReader::Kind::kResponseToHead
                                       : MessageReader::Kind::kResponse),
        take_(take),
        stop_(stop),
        reader_(std::in_place, kind_) {}

  /// It listens while it sends, since a refusal may come before the body is through.
  Result<Response> run(Wire& wire, std::string_view unsent, Deadline deadline) {
    bool sending = true;
    std::array<char, 16 * kKiB> buffer{};
    while (!reader_->message.complete) {
      int wait = 0;
      while (sending && !unsent.empty() && wait == 0) {
        const auto sent = wire.write(unsent);
        sending = sent.ok();
        if (sending) {
          unsent.remove_prefix(sent->bytes);
          wait = sent->wait;
        }
      }
      TRY_ASSIGN(const Moved got, wire.read(buffer));
      if (got.ended()) {
        TRY(reader_->take_end());
      } else if (got.bytes > 0) {
        heard = true;
        input_.append(buffer.data(), got.bytes);
        TRY(digest());
        deadline = take_ != nullptr ? deadline_in(options_.timeout) : deadline;
      }
      const bool in_time = got.wait != 0 ? await(wire, wait | got.wait, deadline)
                                         : std::chrono::steady_clock::now() < deadline;
      if (!in_time && !reader_->message.complete) {
        return fail("no answer within {} s", amount(options_.timeout)).because(Cause::kTimeout);
      }
    }
    Message& message = reader_->message;
    reusable = message.keep_alive && unsent.empty() && input_.empty();
    const auto type = message.headers.extract("content-type");
    return Response{message.status, type ? type.mapped() : "", std::move(message.body),
                    std::move(message.headers)};
  }

  bool heard = false;
  bool reusable = false;
  /// The error is the caller's own.
  bool take_failed = false;

 private:
  [[nodiscard]] bool await(const Wire& wire, int events, Deadline deadline) const {
    if (stop_ == nullptr) {
      return wait_ready(wire.descriptor(), events, deadline);
    }
    while (!*stop_ && Deadline::clock::now() < deadline) {
      if (wait_ready(wire.descriptor(), events, std::min(deadline, deadline_in(Millis(250))))) {
        return true;
      }
    }
    return false;
  }

  Status digest() {
    for (size_t before = 0; before != input_.size() && !reader_->message.complete;) {
      before = input_.size();
      TRY(reader_->take(input_));
      Message& message = reader_->message;
      if (message.complete && message.status < 200) {
        reader_.emplace(kind_);
      } else if (take_ != nullptr && message.status == 200) {
        const Status taken = message.body.empty() ? Status() : (*take_)(message.body);
        take_failed = !taken.ok();
        TRY(taken);
        message.body.clear();
      } else if (message.body.size() > options_.most_response_bytes) {
        return fail("the answer is larger than {} bytes", options_.most_response_bytes);
      }
    }
    return {};
  }

  const ClientOptions& options_;
  MessageReader::Kind kind_;
  const Take* take_;
  const std::atomic<bool>* stop_;
  std::optional<MessageReader> reader_;
  std::string input_;
};

}  // namespace

Result<Connection> Connection::open(const ClientOptions& options, const TlsDetails& details,
                                    const std::atomic<bool>* stop) {
  Connection made;
  TRY_ASSIGN(made.url_, parse_url(options.url));
  if (made.url_.tls) {
    TRY_ASSIGN(made.tls_, client_tls(options.ca_file, details));
  } else if (!names_loopback(made.url_.server)) {
    return misuse("{} is not on this machine, so it needs https", quote(options.url));
  }
  made.options_ = options;
  made.server_name_ = details.server_name.empty() ? made.url_.server.host : details.server_name;
  made.stop_ = stop;
  return made;
}

Result<Wire> Connection::connect(Deadline deadline) const {
  TRY_ASSIGN(auto addresses, resolve(url_.server, deadline));
  std::erase_if(addresses, [&](const Address& each) { return !tls_ && !each.is_loopback(); });
  TRY_ASSIGN(File socket, connect_to(addresses, deadline));
  TRY_ASSIGN(Wire wire, Wire::connected(std::move(socket), tls_, server_name_));
  while (true) {
    TRY_ASSIGN(const Moved moved, wire.handshake());
    if (moved.wait == 0) {
      return wire;
    }
    if (!wait_ready(wire.descriptor(), moved.wait, deadline)) {
      return fail("timed out in the TLS handshake").because(Cause::kTimeout);
    }
  }
}

/// Between requests, anything to read means that the server has closed the connection.
std::optional<Wire> Connection::take_kept() {
  std::optional<Wire> wire = std::exchange(kept_, std::nullopt);
  std::array<char, 1> byte{};
  const auto got = wire ? wire->read(byte) : Moved{};
  return got.ok() && got->wait != 0 ? std::move(wire) : std::nullopt;
}

Result<Response> Connection::ask(const Request& request, const Take* take) {
  const Deadline deadline = deadline_in(options_.timeout);
  TRY_ASSIGN(const std::string text, request_text(url_, request));
  std::optional<Wire> wire = take_kept();
  // The server may have acted on a request that it never answered.
  bool may_retry = wire && (request.method == "GET" || request.method == "HEAD");
  while (true) {
    if (!wire) {
      TRY_ASSIGN(wire, connect(deadline).within(options_.url));
    }
    Exchange exchange(options_, request, take, stop_);
    Result<Response> response = exchange.run(*wire, text, deadline);
    if (exchange.reusable) {
      kept_ = std::move(wire);
    }
    if (response.ok() || exchange.take_failed) {
      return response;
    }
    if (!std::exchange(may_retry, false) || exchange.heard ||
        response.error().cause != Cause::kBusy) {
      return response.error().within(options_.url);
    }
    wire.reset();
  }
}

}  // namespace jobfit::net
