#pragma once

#include <cstdint>

#include "base/result.h"
#include "net/http.h"

namespace jobfit::net {

struct HostPort {
  /// A name or an address, without brackets.
  std::string host;
  uint16_t port = 0;

  /// "host:80" or "[::1]:80".
  [[nodiscard]] std::string text() const;
};

/// The port may be left out only if there is a `usual_port`.
Result<HostPort> parse_host_port(std::string_view text, std::optional<uint16_t> usual_port = {});

struct Url {
  bool tls = false;
  HostPort server;
  /// As it was written, without a slash at the end.
  std::string prefix;
};

Result<Url> parse_url(std::string_view text);

/// The path and query as they travel: "/a%20b?x=1".
std::string encode_target(std::string_view path, const Query& query);
/// Sets the request's path and query.
Status decode_target(std::string_view target, Request& request);

}  // namespace jobfit::net
