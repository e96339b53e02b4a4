#pragma once

#include <optional>
#include <string>

#include "store/database.h"

// The table `logins`: codes that wait to be used, and the browsers' sessions that they became.
namespace jobfit::store {

struct Login {
  /// Of the code or the cookie, which is kept nowhere.
  std::string hash;
  bool is_session = false;
  std::string name;
  /// How its owner proved who they are when they asked for the code, as in the audit log.
  std::string proof;
  Time expires;
};

Status add_login(Database& database, const Login& login);
Result<std::optional<Login>> find_login(Database& database, const std::string& hash);
Status remove_login(Database& database, std::string_view hash);
/// In a transaction of its own.
Status expire_logins(Database& database, Time now);

}  // namespace jobfit::store
