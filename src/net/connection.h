#pragma once

#include <atomic>

#include "base/process.h"
#include "net/client.h"
#include "net/url.h"
#include "net/wire.h"

namespace jobfit::net {

/// What a Client is made of, for those who need more say in TLS, or must end a wait.
class Connection {
 public:
  using Take = std::function<Status(std::string_view)>;

  /// Checks the options, and does not connect yet. Once `stop` is set, a request fails soon.
  static Result<Connection> open(const ClientOptions& options, const TlsDetails& details = {},
                                 const std::atomic<bool>* stop = nullptr);

  /// As Client::stream, or as Client::send if `take` is null.
  Result<Response> ask(const Request& request, const Take* take);

 private:
  Connection() = default;
  [[nodiscard]] Result<Wire> connect(Deadline deadline) const;
  std::optional<Wire> take_kept();

  ClientOptions options_;
  Url url_;
  Tls tls_;
  std::string server_name_;
  const std::atomic<bool>* stop_ = nullptr;
  std::optional<Wire> kept_;
};

}  // namespace jobfit::net
