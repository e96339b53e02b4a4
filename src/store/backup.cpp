#include "store/backup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/file.h"
#include "base/text.h"
#include "store/location.h"
#include "store/schema.h"
#include "store/sqlite.h"

namespace jobfit::store {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kPatience(30);

Status check_is_free(const std::string& path) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) {
    return fail("{} exists, and a backup replaces nothing: name a new file", printable(path));
  }
  // SQLite would play another store's journal into the copy.
  for (const std::string& journal : {path + "-wal", path + "-journal"}) {
    if (fs::exists(journal, ignored)) {
      return fail("{} is left of another store, and would damage the copy: move it away",
                  printable(journal));
    }
  }
  return {};
}

/// Unlike a rename, a link replaces nothing. Some file systems have none.
Status give_name(const std::string& draft, const std::string& path) {
  if (link(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  TRY(check_is_free(path));
  return rename(draft.c_str(), path.c_str()) == 0 ? Status() : fail("{}", system_error_text());
}

Result<Bytes> fill(const File& file, const std::string& draft, const std::string& location,
                   const std::string& path) {
  TRY(copy_sqlite(location, draft, kPatience));
  struct stat facts {};
  if (fsync(file.descriptor()) != 0 || fstat(file.descriptor(), &facts) != 0) {
    return fail("{}", system_error_text());
  }
  TRY(give_name(draft, path));
  if (const auto folder = File::open(fs::path(draft).parent_path()); folder.ok()) {
    fsync(folder->descriptor());
  }
  return Bytes(facts.st_size);
}

Result<int64_t> version_at(const std::string& location) {
  if (std::error_code error; !fs::exists(location, error) && !error) {
    return 0;
  }
  TRY_ASSIGN(const auto database, open_database(location, kPatience));
  return schema_version(*database);
}

}  // namespace

Result<Backup> back_up(const std::string& location, const std::string& path) {
  if (is_url(location)) {
    return fail(
        "the store {} is in PostgreSQL, which has its own way: pg_dump --format=custom --file={} "
        "URL",
        shown(location), printable(shell_word(path)));
  }
  TRY_ASSIGN(const int64_t version, version_at(location));
  if (version == 0) {
    return fail("there is no store at {}: name one with --db", shown(location));
  }
  TRY(check_is_free(path));
  const std::string cannot = fmt::format("cannot write {}", printable(path));
  std::error_code ignored;
  std::string draft = fs::absolute(path + ".partial-XXXXXX", ignored);
  const File file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.is_open()) {
    return fail("{}: {}", cannot, system_error_text());
  }
  auto size = fill(file, draft, location, path).within(cannot);
  unlink(draft.c_str());
  unlink((draft + "-journal").c_str());
  TRY(size);
  return Backup{*size, version};
}

Status settle(const std::string& location, Millis patience) {
  if (is_url(location)) {
    return {};
  }
  TRY_ASSIGN(const auto database, open_database(location, patience));
  return database->run("PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace jobfit::store
