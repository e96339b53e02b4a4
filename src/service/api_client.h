#pragma once

#include <optional>

#include "net/client.h"
#include "service/call.h"

namespace jobfit::service {

/// The API as a command uses it: through the server that the settings name, or else in this
/// process, on the store itself. Either way an answer that is not 200 is an error.
class Api {
 public:
  /// `patience` is for a locked store, or for a server's answer. `settings` must outlive it.
  static Result<Api> open(const Settings& settings, store::Store::IfAbsent if_absent,
                          Millis patience);

  /// Null through a server.
  store::Store* local_store() { return store_ ? &*store_ : nullptr; }

  Result<net::Response> send(net::Request request);
  Result<std::string> get(std::string path, net::Query query = {});
  /// Through a server only: `take` is given the answer as it comes.
  Status stream(net::Request request, const std::function<Status(std::string_view)>& take);

 private:
  explicit Api(const Settings& settings) : settings_(settings) {}

  Status authorise(net::Request& request) const;
  Result<net::Response> send_in_process(const net::Request& request);

  const Settings& settings_;
  Millis patience_{0};
  std::optional<store::Store> store_;
  std::optional<net::Client> client_;
};

/// The store that the settings name, whether or not they name a server too.
Result<store::Store> open_store(const Settings& settings, store::Store::IfAbsent if_absent,
                                Millis patience = Seconds(30));

}  // namespace jobfit::service
