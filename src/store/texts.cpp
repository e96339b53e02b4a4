#include "store/texts.h"

#include "base/hash.h"
#include "store/values.h"

namespace jobfit::store {

Status add_texts(Database& database, int64_t row, std::string_view submit_line,
                 std::string_view work_dir, bool script_due) {
  return database.run(R"(INSERT INTO job_texts VALUES (?, ?, ?, NULL, ?) ON CONFLICT (seq) DO UPDATE
         SET submit_line = excluded.submit_line, work_dir = excluded.work_dir,
             script_due = excluded.script_due
         WHERE job_texts.work_dir = '' AND excluded.work_dir <> '')",
                      {row, submit_line, work_dir, int64_t{script_due ? 1 : 0}});
}

Result<std::vector<ScriptWanted>> jobs_lacking_scripts(Database& database, std::string_view cluster,
                                                       std::string_view user, int64_t most) {
  std::vector<ScriptWanted> wanted;
  const std::initializer_list<Value> parameters = {cluster, user, user, most};
  TRY(database.query(
      R"(SELECT seq, id, "user", name FROM job_texts JOIN jobs USING (seq)
         WHERE script_due = 1 AND cluster = ? AND (? = '' OR "user" = ?) ORDER BY seq DESC LIMIT ?)",
      parameters, [&](Values row) {
        wanted.push_back({integer_in(row[0]).value_or(0), std::string(bytes_in(row[1])),
                          std::string(bytes_in(row[2])), std::string(bytes_in(row[3]))});
        return Status();
      }));
  return wanted;
}

Result<int64_t> add_script(Database& database, std::string_view script) {
  // Two scripts with one hash take neighbouring keys.
  for (auto key = static_cast<int64_t>(Hash().with(script).value() >> 2);; ++key) {
    TRY(database.run("INSERT INTO scripts VALUES (?, ?) ON CONFLICT DO NOTHING",
                     {key, Blob{script}}));
    TRY_ASSIGN(const auto same, database.integer("SELECT 1 FROM scripts WHERE seq = ? AND text = ?",
                                                 {key, Blob{script}}));
    if (same) {
      return key;
    }
  }
}

Status set_script(Database& database, int64_t row, std::optional<int64_t> key) {
  return database.run("UPDATE job_texts SET script = ?, script_due = 0 WHERE seq = ?",
                      {stored(key), row});
}

Result<JobTexts> texts_of(Database& database, int64_t row) {
  JobTexts texts;
  const std::initializer_list<Value> parameters = {row};
  TRY(database.query(
      "SELECT submit_line, work_dir, text FROM job_texts LEFT JOIN scripts ON scripts.seq = script "
      "WHERE job_texts.seq = ?",
      parameters, [&](Values found) {
        texts.submit_line = bytes_in(found[0]);
        texts.work_dir = bytes_in(found[1]);
        if (!bytes_in(found[2]).empty()) {
          texts.script = bytes_in(found[2]);
        }
        return Status();
      }));
  return texts;
}

}  // namespace jobfit::store
