#include "store/health.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <map>

#include "base/file.h"
#include "base/text.h"
#include "store/location.h"

namespace jobfit::store {
namespace {

std::string_view network_file_system(int64_t magic) {
  static const std::map<int64_t, std::string_view> kNames = {
      {NFS_SUPER_MAGIC, "NFS"}, {0x0bd00bd0, "Lustre"}, {0x47504653, "GPFS"},
      {0x19830326, "BeeGFS"},   {0x00c36400, "CephFS"}, {0xff534d42, "CIFS"},
      {0xfe534d42, "SMB"}};
  const auto found = kNames.find(magic);
  return found == kNames.end() ? std::string_view() : found->second;
}

Result<std::string> pragma(Database& database, std::string_view sql) {
  std::string answer;
  TRY(database.query(sql, {}, [&](Values row) {
    answer = answer.empty() ? bytes_in(row.front()) : answer;
    return Status();
  }));
  return answer;
}

}  // namespace

Result<FileHealth> inspect_file(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) {
    return fail("the store {}: {}", printable(path), system_error_text());
  }
  FileHealth health{.size = Bytes(file.st_size),
                    .mode = file.st_mode & ACCESSPERMS,
                    .writable = access(path.c_str(), W_OK) == 0};
  if (struct statfs system{}; statfs(path.c_str(), &system) == 0 && system.f_blocks > 0) {
    health.free_space =
        to_bytes(static_cast<double>(system.f_bavail) * static_cast<double>(system.f_bsize));
    health.network_file_system = network_file_system(system.f_type);
  }
  return health;
}

Result<DatabaseHealth> inspect_database(const std::string& location, Millis patience) {
  TRY_ASSIGN(const auto database, open_database(location, patience));
  DatabaseHealth health;
  TRY_ASSIGN(const bool blank, database->is_blank());
  TRY_ASSIGN(const bool is_store, database->has_table("jobfit_schema"));
  if (is_store) {
    TRY_ASSIGN(health.version, database->integer("SELECT version FROM jobfit_schema"));
  } else if (blank) {
    health.version = 0;
  }
  if (is_url(location)) {
    TRY_ASSIGN(const auto right,
               database->integer("SELECT has_schema_privilege(current_schema(), 'CREATE')::int"));
    health.may_make_tables = !blank || right == 1;
    return health;
  }
  TRY_ASSIGN(health.journal, pragma(*database, "PRAGMA journal_mode"));
  const auto verdict = pragma(*database, "PRAGMA quick_check(1)");
  health.damage = !verdict.ok() ? verdict.error().message : *verdict == "ok" ? "" : *verdict;
  return health;
}

}  // namespace jobfit::store
