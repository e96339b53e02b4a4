#include "store/cursors.h"

#include "store/values.h"

namespace jobfit::store {

Result<std::vector<SyncCursor>> sync_cursors(Database& database) {
  std::vector<SyncCursor> cursors;
  TRY(database.query(
      R"(SELECT cluster, "user", read_until, synced_at FROM sync_cursors ORDER BY cluster, "user")",
      {}, [&](Values row) {
        cursors.push_back({std::string(bytes_in(row[0])), std::string(bytes_in(row[1])),
                           time_in(row[2]), time_in(row[3])});
        return Status();
      }));
  return cursors;
}

Result<std::optional<Time>> last_synced(Database& database) {
  TRY_ASSIGN(const auto last, database.integer("SELECT max(synced_at) FROM sync_cursors"));
  return last ? std::optional(Time(Seconds(*last))) : std::nullopt;
}

Status save_cursor(Database& database, const SyncCursor& cursor) {
  return database.run(
      R"(INSERT INTO sync_cursors VALUES (?, ?, ?, ?) ON CONFLICT (cluster, "user")
         DO UPDATE SET read_until = excluded.read_until, synced_at = excluded.synced_at)",
      {cursor.cluster, cursor.user, stored(cursor.read_until), stored(cursor.synced_at)});
}

}  // namespace jobfit::store
