#include "store/logins.h"

#include "store/values.h"

namespace jobfit::store {

Status add_login(Database& database, const Login& login) {
  return database.run("INSERT INTO logins VALUES (?, ?, ?, ?, ?)",
                      {login.hash, int64_t{login.is_session ? 1 : 0}, login.name, login.proof,
                       stored(login.expires)});
}

Result<std::optional<Login>> find_login(Database& database, const std::string& hash) {
  std::optional<Login> found;
  const std::initializer_list<Value> parameters = {hash};
  TRY(database.query("SELECT is_session, name, proof, expires FROM logins WHERE hash = ?",
                     parameters, [&](Values row) {
                       found = {hash, integer_in(row[0]) == 1, std::string(bytes_in(row[1])),
                                std::string(bytes_in(row[2])), time_in(row[3])};
                       return Status();
                     }));
  return found;
}

Status remove_login(Database& database, std::string_view hash) {
  return database.run("DELETE FROM logins WHERE hash = ?", {hash});
}

Status expire_logins(Database& database, Time now) {
  TRY_ASSIGN(auto transaction, Transaction::begin(database, Access::kWrite));
  TRY(database.run("DELETE FROM logins WHERE expires <= ?", {stored(now)}));
  return transaction.commit();
}

}  // namespace jobfit::store
