#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/database.h"

// How each job was submitted. A script that many jobs share is kept once. Callers remove secrets.
namespace jobfit::store {

struct JobTexts {
  std::string submit_line;
  std::string work_dir;
  std::optional<std::string> script;
};

/// Keeps the first that are not empty: a job's end can reach slurmdbd before the rest of its
/// record. `script_due` marks it for jobs_lacking_scripts().
Status add_texts(Database& database, int64_t row, std::string_view submit_line,
                 std::string_view work_dir, bool script_due);

struct ScriptWanted {
  int64_t row = 0;
  std::string id;
  std::string user;
  std::string name;
};

/// The latest jobs of a cluster whose scripts have not been asked for. An empty `user` is everyone.
Result<std::vector<ScriptWanted>> jobs_lacking_scripts(Database& database, std::string_view cluster,
                                                       std::string_view user, int64_t most);
/// Returns the script's key.
Result<int64_t> add_script(Database& database, std::string_view script);
/// With no key, records that the scheduler has no script for the job.
Status set_script(Database& database, int64_t row, std::optional<int64_t> key);

Result<JobTexts> texts_of(Database& database, int64_t row);

}  // namespace jobfit::store
