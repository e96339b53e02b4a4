#include "store/sites.h"

#include <map>

#include "formats/site_file.h"

namespace jobfit::store {

Status replace_site(Database& database, const Site& site) {
  Site shared = site;
  shared.associations.clear();
  std::map<std::string, std::string> rows = {{"", formats::site_toml(shared)}};
  for (const Association& association : site.associations) {
    rows[association.user] += formats::association_toml(association);
  }
  std::string whole;
  for (const auto& [user, text] : rows) {
    whole += text;
  }
  TRY(formats::parse_site(whole).within("the site's limits cannot be stored"));

  TRY_ASSIGN(Transaction transaction, Transaction::begin(database, Access::kWrite));
  TRY(database.run("DELETE FROM site"));
  for (const auto& [user, text] : rows) {
    TRY(database.run("INSERT INTO site VALUES (?, ?)", {user, text}));
  }
  return transaction.commit();
}

Result<std::optional<Site>> stored_site(Database& database, const std::string& user) {
  std::string text;
  const auto append = [&](Values row) {
    text += bytes_in(row[0]);
    return Status();
  };
  // One statement sees one state of the table, and the shared row sorts first.
  const Value name = user;
  TRY(user.empty()
          ? database.query(R"(SELECT toml FROM site ORDER BY "user")", {}, append)
          : database.query(R"(SELECT toml FROM site WHERE "user" IN ('', ?) ORDER BY "user")",
                           {&name, 1}, append));
  if (text.empty()) {
    return std::nullopt;
  }
  TRY_ASSIGN(Site site,
             formats::parse_site(text).within("the stored site, which jobfit sync replaces"));
  return site;
}

}  // namespace jobfit::store
