#pragma once

#include <functional>

#include "net/server.h"
#include "server/pool.h"
#include "server/rate_limit.h"
#include "server/tally.h"
#include "server/writer.h"
#include "service/api.h"

namespace jobfit::server {

/// Takes a request through identity, limits and the audit log to its route. Any thread may call it.
class Front {
 public:
  Front(const service::Settings& settings, store::Store for_writes, Tally& tally,
        std::function<net::ServerCounts()> counts);

  static std::vector<net::Lane> lanes();
  std::optional<net::Response> screen(const net::Request& head, size_t& lane);
  net::Response handle(const net::Request& request);

 private:
  net::Response respond(const net::Request& request, const Result<service::Match>& match);
  Result<net::Response> run(const service::Match& match, const service::Caller& caller,
                            const net::Request& request);
  Result<net::Response> serve_own(const service::Route& route, const net::Request& request);
  net::Response health();

  const service::Settings& settings_;
  Tally& tally_;
  std::function<net::ServerCounts()> counts_;
  Pool pool_;
  RateLimit rate_limit_;
  Writer writer_;
};

}  // namespace jobfit::server
