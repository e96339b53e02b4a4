#include "store/identities.h"

#include "base/text.h"
#include "store/values.h"

namespace jobfit::store {
namespace {

/// Slurm's account names hold no comma.
std::vector<std::string> list_in(const Value& value) {
  std::vector<std::string> items;
  for (std::string_view rest = bytes_in(value); !rest.empty();) {
    items.emplace_back(take_until(rest, ','));
  }
  return items;
}

Result<std::vector<Token>> select_tokens(Database& database, std::string_view clauses,
                                         std::initializer_list<Value> parameters) {
  std::vector<Token> tokens;
  TRY(database.query(
      fmt::format("SELECT id, hash, name, role, accounts, created, expires, revoked FROM tokens {}",
                  clauses),
      parameters, [&](Values row) {
        Token& token = tokens.emplace_back();
        load(row[0], token.id);
        load(row[1], token.hash);
        load(row[2], token.name);
        load(row[3], token.role);
        token.accounts = list_in(row[4]);
        token.created = time_in(row[5]);
        load(row[6], token.expires);
        load(row[7], token.revoked);
        return Status();
      }));
  return tokens;
}

}  // namespace

Status add_token(Database& database, const Token& token) {
  const std::string accounts = join(token.accounts, ",");
  return database.run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                      {token.id, token.hash, token.name, token.role, accounts,
                       stored(token.created), stored(token.expires)});
}

Status revoke_token(Database& database, std::string_view id, Time at) {
  return database.run("UPDATE tokens SET revoked = ? WHERE id = ? AND revoked IS NULL",
                      {stored(at), id});
}

Result<std::optional<Token>> find_token(Database& database, std::string_view id) {
  TRY_ASSIGN(auto tokens, select_tokens(database, "WHERE id = ?", {id}));
  return tokens.empty() ? std::nullopt : std::optional(std::move(tokens.front()));
}

Result<std::vector<Token>> all_tokens(Database& database) {
  return select_tokens(database, "ORDER BY created, id", {});
}

Status replace_standings(Database& database, std::span<const Standing> standings) {
  TRY(database.run("DELETE FROM standings"));
  for (const Standing& standing : standings) {
    const std::string accounts = join(standing.accounts, ",");
    TRY(database.run("INSERT INTO standings VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                     {standing.user, int64_t{standing.is_admin ? 1 : 0}, accounts}));
  }
  return {};
}

Result<Standing> standing_of(Database& database, const std::string& user) {
  Standing standing{user};
  const std::initializer_list<Value> parameters = {user};
  TRY(database.query(R"(SELECT is_admin, accounts FROM standings WHERE "user" = ?)", parameters,
                     [&](Values row) {
                       standing.is_admin = integer_in(row[0]) == 1;
                       standing.accounts = list_in(row[1]);
                       return Status();
                     }));
  return standing;
}

}  // namespace jobfit::store
