#pragma once

#include <string>
#include <vector>

#include "net/http.h"
#include "service/settings.h"
#include "store/store.h"

// What a route of the API is given. The CLI calls the same routes in process.
namespace jobfit::service {

/// Stores hold the names.
enum class Role : uint8_t { kUser, kCoordinator, kAdmin, kAgent, kFeed };
constexpr std::array<std::string_view, 5> kRoleNames = {"user", "coordinator", "admin", "agent",
                                                        "feed"};

struct Caller {
  std::string name;
  Role role = Role::kUser;
  /// Those that a coordinator coordinates.
  std::vector<std::string> accounts;
  /// How they proved it: "munge", "token 3f9a01c2", or "local" for a command on the store itself.
  std::string proof;
  /// When that proof ends.
  std::optional<Time> expires;

  /// Whose jobs they may see; nullopt for all.
  [[nodiscard]] std::optional<Audience> audience() const {
    return role == Role::kAdmin ? std::nullopt : std::optional(Audience{name, accounts});
  }
};

struct Call {
  store::Store& store;
  const Settings& settings;
  const Caller& caller;
  const net::Request& request;
  /// What stands for {id} in the route's path.
  std::string id;

  /// The last value given.
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  /// "true" or "false".
  [[nodiscard]] Result<bool> flag(std::string_view name, bool otherwise) const;
  /// The place of the value among `choices`; 0 if it is not given.
  [[nodiscard]] Result<size_t> choice(std::string_view name,
                                      std::span<const std::string_view> choices) const;
  /// A whole number from 0 to `most`.
  [[nodiscard]] Result<int64_t> number(std::string_view name, int64_t otherwise,
                                       int64_t most = INT64_MAX) const;
};

/// An error's cause and `wrong_usage` give its status.
using Handler = Result<net::Response> (*)(const Call& call);

inline net::Response json_response(std::string document) {
  return {.body = std::move(document)};
}

}  // namespace jobfit::service
