#pragma once

#include <memory>

#include "base/result.h"
#include "base/units.h"
#include "net/http.h"

namespace jobfit::net {

struct ClientOptions {
  /// "https://host:port", with a path prefix if need be. Plain http is for loopback only.
  std::string url;
  /// Certificates to trust in place of the system's.
  std::string ca_file;
  /// For a whole exchange, connecting included; in `stream`, for each silence.
  Millis timeout{30'000};
  /// Of a body that is kept whole.
  size_t most_response_bytes = 512 * kMiB;
};

/// Talks to one server, and to nothing else: it follows no redirect and uses no proxy. It keeps its
/// connection between requests. For one thread at a time.
class Client {
 public:
  /// Checks the options, and does not connect yet.
  static Result<Client> open(const ClientOptions& options);
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  /// An answer of any status is a success. An error names the server and the cause: it is kBusy
  /// if the connection was refused or lost, and kTimeout at the timeout.
  Result<Response> send(const Request& request);
  /// The same, but the body of a 200 answer goes to `take` as it comes.
  Result<Response> stream(const Request& request,
                          const std::function<Status(std::string_view)>& take);

 private:
  struct State;
  explicit Client(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace jobfit::net
