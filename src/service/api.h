#pragma once

#include <span>

#include "service/call.h"

// The table of the API's routes. docs/openapi.yaml describes them, and a test holds it to them.
namespace jobfit::service {

struct Route {
  enum class Work : uint8_t {
    /// Reads that a person waits for, and reads that go through much of the history.
    kQuick,
    kHeavy,
    /// Runs within a write transaction that its caller opens.
    kWrite,
    /// The same for agents' samples, which are too many to audit.
    kIngest,
    /// Opens its own transactions.
    kLongWrite,
    /// The server answers it itself, and it has no handler.
    kServer,
  };

  std::string_view method;
  /// "{id}" stands for any text.
  std::string_view path;
  /// Names of roles and of query parameters, apart by spaces. "FILTER" and "PRICES" are groups.
  std::string_view roles;
  std::string_view parameters;
  Work work = Work::kQuick;
  Handler handler = nullptr;

  [[nodiscard]] bool admits(Role role) const;
  [[nodiscard]] bool needs_transaction() const {
    return work == Work::kWrite || work == Work::kIngest;
  }
};

struct Match {
  const Route* route = nullptr;
  std::string id;
};

/// With no route for the method and path, the cause is kNotFound.
Result<Match> find_route(const net::Request& request);

/// Refuses a caller whose role the route does not admit, and a parameter that it does not have.
Status check_request(const Route& route, const Caller& caller, const net::Request& request);

/// Runs the route's handler, under `settings` with those that the request overrides.
Result<net::Response> answer(const Match& match, store::Store& store, const Settings& settings,
                             const Caller& caller, const net::Request& request);

net::Response error_response(int status, std::string_view message);
/// With the status that the error's cause calls for.
net::Response error_response(const Error& error);
/// The other way round, for an answer that is not 200.
Error error_in(const net::Response& response);

}  // namespace jobfit::service
