#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "job/standing.h"
#include "store/database.h"

// Who may do what: the tables `tokens` and `standings`.
namespace jobfit::store {

struct Token {
  /// Public, and part of the token's text.
  std::string id;
  /// Of the token's whole text, which is kept nowhere.
  std::string hash;
  std::string name;
  std::string role;
  std::vector<std::string> accounts;
  Time created;
  std::optional<Time> expires;
  std::optional<Time> revoked;
};

Status add_token(Database& database, const Token& token);
Status revoke_token(Database& database, std::string_view id, Time at);
Result<std::optional<Token>> find_token(Database& database, std::string_view id);
/// Oldest first.
Result<std::vector<Token>> all_tokens(Database& database);

/// Call it within a write transaction.
Status replace_standings(Database& database, std::span<const Standing> standings);
/// An ordinary user's, if there is no row.
Result<Standing> standing_of(Database& database, const std::string& user);

}  // namespace jobfit::store
