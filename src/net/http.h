#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

// HTTP as plain values.
namespace jobfit::net {

/// Decoded names and values. A name may repeat.
using Query = std::multimap<std::string, std::string, std::less<>>;
/// By name in lower case.
using Headers = std::map<std::string, std::string, std::less<>>;

struct Request {
  std::string method = "GET";
  /// Decoded, and without the query.
  std::string path;
  Query query;
  Headers headers;
  std::string body;
  /// On the server, the client's address.
  std::string peer;
};

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  Headers headers;
  /// On the server, keeps the response open after `body`. It is called on a worker a few times a
  /// second, and at once again if it gave text. It gives what to send next, or nullopt to end.
  std::function<std::optional<std::string>()> feed;
};

}  // namespace jobfit::net
