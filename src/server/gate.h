#pragma once

#include "service/call.h"

namespace jobfit::server {

/// Chooses among the proofs that a request may carry: Authorization, a proxy's word, a cookie.
class Gate {
 public:
  enum class Proof : uint8_t { kNone, kMunge, kToken, kProxy, kCookie };

  /// Reads the proxy's secret, if there is to be one. `settings` must outlive it.
  static Result<Gate> open(const service::Settings& settings);

  /// The one that counts, which may yet be false. It does not block.
  [[nodiscard]] Proof proof_in(const net::Request& request) const;
  /// If the request proves nothing, the cause is kForbidden.
  Result<service::Caller> identify(store::Store& store, const net::Request& request) const;

 private:
  explicit Gate(const service::Settings& settings) : settings_(settings) {}

  Result<service::Caller> by_proxy(store::Store& store, const net::Request& request) const;

  const service::Settings& settings_;
  /// Both empty if no proxy is believed.
  std::string proxy_secret_;
  std::string user_header_;
};

/// Refuses what another site's page may have made a browser send.
Status check_same_origin(const net::Request& request);

}  // namespace jobfit::server
