#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "net/server.h"

namespace jobfit::server {

/// What the server has done since it started, for /metrics.
class Tally {
 public:
  /// `route` is a pattern from the table, so that no caller's text becomes a label.
  void count_request(std::string_view method, std::string_view route, int status, double seconds);
  void count_task(std::string_view task, bool succeeded);
  void set_leading(std::string_view duty, bool leads);

  [[nodiscard]] std::string metrics(const net::ServerCounts& counts,
                                    std::optional<int64_t> jobs) const;

 private:
  struct Requests {
    std::map<int, int64_t> by_status;
    double seconds = 0;
  };
  struct Runs {
    int64_t failures = 0;
    std::optional<Time> last_success;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Requests> requests_;
  std::map<std::string, Runs> tasks_;
  std::map<std::string, bool> leading_;
};

}  // namespace jobfit::server
