#include "store/audit.h"

#include "net/digest.h"
#include "store/values.h"

namespace jobfit::store {

std::string audit_hash(std::string_view previous, const AuditEntry& entry) {
  std::string text;
  for (const std::string& field :
       {std::string(previous), std::to_string(entry.number),
        std::to_string(entry.at.time_since_epoch().count()), entry.actor, entry.role, entry.proof,
        entry.peer, entry.action, entry.detail, std::to_string(entry.status)}) {
    text += fmt::format("{}:{}", field.size(), field);
  }
  return net::sha256(text);
}

Status append_audit(Database& database, AuditEntry entry) {
  std::string previous;
  entry.number = 1;
  TRY(database.query("SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1", {}, [&](Values row) {
    entry.number = integer_in(row[0]).value_or(0) + 1;
    previous = bytes_in(row[1]);
    return Status();
  }));
  entry.hash = audit_hash(previous, entry);
  return database.run("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      {entry.number, stored(entry.at), entry.actor, entry.role, entry.proof,
                       entry.peer, entry.action, entry.detail, entry.status, entry.hash});
}

Status read_audit(Database& database, int64_t after, std::string_view actor, int64_t most,
                  const std::function<Status(AuditEntry&&)>& visit) {
  const std::initializer_list<Value> parameters = {after, actor, actor, most};
  return database.query(
      "SELECT seq, logged_at, actor, role, proof, peer, action, detail, status, hash FROM audit "
      "WHERE seq > ? AND (? = '' OR actor = ?) ORDER BY seq LIMIT ?",
      parameters, [&](Values row) {
        const auto text = [&](size_t place) { return std::string(bytes_in(row[place])); };
        return visit({integer_in(row[0]).value_or(0), time_in(row[1]), text(2), text(3), text(4),
                      text(5), text(6), text(7), integer_in(row[8]).value_or(0), text(9)});
      });
}

Result<int64_t> audit_tail(Database& database, std::string_view actor, int64_t count, int64_t end) {
  TRY_ASSIGN(const auto before,
             database.integer("SELECT seq FROM audit WHERE seq < ? AND (? = '' OR actor = ?) "
                              "ORDER BY seq DESC LIMIT 1 OFFSET ?",
                              {end, actor, actor, count}));
  return before.value_or(0);
}

}  // namespace jobfit::store
