#pragma once

#include <nlohmann/json_fwd.hpp>

#include "kube/access.h"
#include "net/connection.h"

namespace jobfit::kube {

struct ApiOptions {
  std::string kubeconfig;
  std::string context;
  /// For an answer, and for any sign of life from a watch.
  Seconds patience{75};
  int64_t page_size = 500;
  /// Once it is set, calls fail soon.
  const std::atomic<bool>* stop = nullptr;
};

/// Reads from an API server, for one call at a time. An error is kNotFound for 404, kForbidden for
/// 403, and kBusy if the server cannot be reached.
class Api {
 public:
  using Visitor = std::function<Status(const nlohmann::json& object, bool deleted)>;

  explicit Api(ApiOptions options) : options_(std::move(options)) {}

  Result<nlohmann::json> get(const std::string& path, const net::Query& query = {});
  /// Visits a collection, a page at a time, and returns the version to watch it from.
  Result<std::string> list(const std::string& path, const Visitor& visit);
  /// Visits the changes after `version`, which it moves on, until the server ends the watch. It
  /// empties `version` if that has expired: then the collection must be listed again.
  Status watch(const std::string& path, std::string& version, const Visitor& visit);

  /// False if it was stopped first.
  bool pause(Millis length) const;  // NOLINT(modernize-use-nodiscard)

 private:
  Result<net::Response> ask_once(net::Request request, const net::Connection::Take* take);
  Result<net::Response> ask(const net::Request& request, const net::Connection::Take* take);

  ApiOptions options_;
  Access access_;
  std::optional<net::Connection> connection_;
};

}  // namespace jobfit::kube
