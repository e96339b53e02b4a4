#pragma once

#include <memory>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "net/http.h"

namespace jobfit::net {

/// Threads for one kind of request, so that a flood of one kind does not starve the others.
struct Lane {
  size_t threads = 2;
  /// A request that finds this many waiting gets 503 with Retry-After.
  size_t most_waiting = 256;
};

struct ServerOptions {
  /// "HOST:PORT". With port 0 the system chooses.
  std::string listen;
  /// PEM files. Without them, only a loopback address is accepted, unless `plain_anywhere`.
  std::string certificate_file;
  std::string key_file;
  bool plain_anywhere = false;
  size_t most_body_bytes = 4 * kMiB;
  /// Of all bodies that are arriving, waiting or being handled. Beyond it, requests get 503.
  size_t most_waiting_bytes = 256 * kMiB;
  /// Fewer if the hard limit on descriptors is lower.
  size_t most_connections = 10'000;
  /// For a handshake, a request or each 4 MiB of a response to pass, and between a connection's
  /// requests.
  Seconds transfer_timeout{30};
  Seconds idle_timeout{150};
  std::vector<Lane> lanes = {{}};
};

struct Handlers {
  /// Sees a request before its body is read, and must not block. It may refuse the request, or
  /// choose its lane. Optional.
  std::function<std::optional<Response>(const Request& head, size_t& lane)> screen;
  /// Runs on one of the lane's threads.
  std::function<Response(const Request& request)> handle;
};

struct ServerCounts {
  int64_t open_connections = 0;
  int64_t refused_connections = 0;
  /// Requests that were answered 503 for a full lane, or for `most_waiting_bytes`.
  int64_t shed_requests = 0;
};

/// Serves on its own threads until it is destroyed. Its own refusals (400, 413, 431, 503) have the
/// body {"version": 1, "error": "..."}.
class Server {
 public:
  static Result<Server> start(const ServerOptions& options, Handlers handlers);
  Server(Server&&) noexcept;
  /// Lets the requests that have begun finish.
  ~Server();

  /// With the port that is in use: "http://127.0.0.1:8642".
  [[nodiscard]] std::string url() const;
  [[nodiscard]] ServerCounts counts() const;

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace jobfit::net
