#pragma once

#include <functional>

#include "net/server.h"
#include "server/gate.h"
#include "server/lately.h"
#include "server/pool.h"
#include "server/rate_limit.h"
#include "server/tally.h"
#include "server/writer.h"
#include "service/api.h"

namespace jobfit::server {

/// Takes a request through identity, limits and the audit log to its route. Any thread may call it.
class Front {
 public:
  Front(const service::Settings& settings, Gate gate, store::Store for_writes, Tally& tally,
        std::function<net::ServerCounts()> counts);

  static std::vector<net::Lane> lanes();
  std::optional<net::Response> screen(const net::Request& whole, size_t& lane);
  net::Response handle(const net::Request& whole);

 private:
  /// The same request without the path of `serve.public_url`, if a proxy has left that on.
  [[nodiscard]] std::optional<net::Request> without_prefix(const net::Request& request) const;
  std::optional<net::Response> turn_away(const net::Request& head);
  net::Response log_in(const service::Route& route, const net::Request& request);
  /// Adds a request that has no transaction of its own to the audit log.
  Status log(const service::Caller& caller, const net::Request& request, int status);
  net::Response respond(const net::Request& request, const Result<service::Match>& match);
  Result<net::Response> run(const service::Match& match, const service::Caller& caller,
                            const net::Request& request);
  Result<net::Response> serve_own(const service::Route& route, const net::Request& request);
  net::Response health();

  const service::Settings& settings_;
  Gate gate_;
  std::string prefix_;
  Tally& tally_;
  std::function<net::ServerCounts()> counts_;
  Pool pool_;
  RateLimit rate_limit_;
  Lately logged_;
  Writer writer_;
};

}  // namespace jobfit::server
