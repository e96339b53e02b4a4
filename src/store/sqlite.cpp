#include "store/sqlite.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <map>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace jobfit::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInMemory = ":memory:";

/// A write-ahead log needs memory shared among all who use the file, which NFS, Lustre and GPFS
/// cannot give. Only file systems known to be local get one.
bool is_on_local_disk(const std::string& path) {
  constexpr int64_t kZfsMagic = 0x2fc12fc1;
  constexpr auto kLocal =
      std::to_array<int64_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                              F2FS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, kZfsMagic});
  struct statfs facts {};
  return statfs(path.c_str(), &facts) == 0 && std::ranges::count(kLocal, facts.f_type) > 0;
}

/// SQLite gives its journals the mode of the database file.
Status create_privately(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) {
    return fail("the store {} is a folder: name a file in it", printable(path.string()));
  }
  if (fs::exists(path, error)) {
    return {};
  }
  if (path.has_parent_path() && fs::create_directories(path.parent_path(), error)) {
    fs::permissions(path.parent_path(), fs::perms::owner_all, error);
  }
  if (!File(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)).is_open()) {
    return fail("cannot create the store {}: {}", printable(path.string()), system_error_text());
  }
  return {};
}

struct Finalise {
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using Statement = std::unique_ptr<sqlite3_stmt, Finalise>;

int bind(sqlite3_stmt* statement, int place, const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, place, *number);
  }
  if (std::holds_alternative<std::monostate>(value)) {
    return sqlite3_bind_null(statement, place);
  }
  const std::string_view bytes = bytes_in(value);
  const char* data = bytes.empty() ? "" : bytes.data();
  return std::holds_alternative<Blob>(value)
             ? sqlite3_bind_blob64(statement, place, data, bytes.size(), SQLITE_STATIC)
             : sqlite3_bind_text64(statement, place, data, bytes.size(), SQLITE_STATIC,
                                   SQLITE_UTF8);
}

Value column(sqlite3_stmt* statement, int place) {
  sqlite3_value* value = sqlite3_column_value(statement, place);
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) {
    return {};
  }
  if (type == SQLITE_INTEGER) {
    return static_cast<int64_t>(sqlite3_value_int64(value));
  }
  const auto* data = static_cast<const char*>(sqlite3_value_blob(value));
  const std::string_view bytes(data, sqlite3_value_bytes(value));
  return type == SQLITE_BLOB ? Value(Blob{bytes}) : Value(bytes);
}

class Sqlite : public Database {
 public:
  explicit Sqlite(std::string path) : path_(std::move(path)) {}
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;
  ~Sqlite() override {
    idle_.clear();
    sqlite3_close(handle_);
  }

  Status connect(Millis patience) {
    // Without "./", SQLite would take a name that starts with "file:" for a URI.
    const std::string name = path_.starts_with("file:") ? "./" + path_ : path_;
    if (sqlite3_open_v2(name.c_str(), &handle_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        nullptr) != SQLITE_OK) {
      return last_error();
    }
    sqlite3_busy_timeout(handle_, static_cast<int>(patience.count()));
    // For a new file only. Larger pages mean fewer system calls, which network file systems make
    // dear.
    return run("PRAGMA page_size = 16384");
  }

  Status query(std::string_view sql, Values parameters, const RowVisitor& visit) override {
    // The statement leaves the cache while it runs, so that `visit` may run the same SQL.
    auto node =
        idle_.extract(idle_.contains(sql) ? idle_.find(sql) : idle_.emplace(sql, nullptr).first);
    if (!node.mapped()) {
      sqlite3_stmt* prepared = nullptr;
      if (sqlite3_prepare_v2(handle_, sql.data(), static_cast<int>(sql.size()), &prepared,
                             nullptr) != SQLITE_OK) {
        return last_error();
      }
      node.mapped().reset(prepared);
    }
    Status status = step_through(node.mapped().get(), parameters, visit);
    sqlite3_reset(node.mapped().get());
    idle_.insert(std::move(node));
    return status;
  }

  Status begin(Access access) override {
    if (access == Access::kRead) {
      return run("BEGIN");
    }
    // In KiB. A load only appends, and each thread that sorts an index takes this much again.
    TRY(run(access == Access::kLoad ? "PRAGMA cache_size = -16384"
                                    : "PRAGMA cache_size = -131072"));
    TRY(run("PRAGMA threads = 2"));
    // A log would write each page of a first load twice; a rollback journal writes new pages once.
    choose_journal(access != Access::kLoad);
    writing_ = true;
    return run("BEGIN IMMEDIATE");
  }

  Status commit() override {
    TRY(run("COMMIT"));
    if (std::exchange(writing_, false)) {
      choose_journal(true);
    }
    return {};
  }

  void rollback() override {
    writing_ = false;
    sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  }

  Result<bool> has_table(std::string_view name) override {
    TRY_ASSIGN(const auto found, integer("SELECT 1 FROM sqlite_master WHERE name = ?", {name}));
    return found.has_value();
  }

  Result<bool> is_blank() override {
    TRY_ASSIGN(const auto tables, integer("SELECT count(*) FROM sqlite_master"));
    return tables == 0;
  }

  [[nodiscard]] std::string with_types(std::string_view definition) const override {
    return fmt::format(fmt::runtime(definition), fmt::arg("ROW_KEY", "INTEGER PRIMARY KEY"),
                       fmt::arg("BYTES", "BLOB"));
  }

  Result<bool> try_lock(std::string_view name) override {
    const std::string path = fmt::format("{}-{}.lock", path_, name);
    File file(path_ == kInMemory ? -1 : open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file.is_open() && path_ != kInMemory) {
      return fail("cannot open {}: {}", printable(path), system_error_text());
    }
    // A file system with no locks costs only work done twice.
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      return false;
    }
    locks_[std::string(name)] = std::move(file);
    return true;
  }

  void unlock(std::string_view name) override { locks_.erase(std::string(name)); }

  Result<bool> make_private() override {
    bool was_shared = false;
    for (const std::string& path : {path_, path_ + "-wal", path_ + "-shm"}) {
      struct stat facts {};
      if (stat(path.c_str(), &facts) == 0 && (facts.st_mode & 077) != 0) {
        if (chmod(path.c_str(), facts.st_mode & 0700) != 0) {
          return fail("others can read the store {}, and that cannot be changed: {}",
                      printable(path), system_error_text());
        }
        was_shared = true;
      }
    }
    return was_shared;
  }

  Status copy_into(const std::string& copy) {
    Status copied = run("VACUUM INTO ?", {copy});
    // It is then the copy that lacks room, and not the store.
    return sqlite3_errcode(handle_) == SQLITE_FULL ? fail("{}", std::strerror(ENOSPC)) : copied;
  }

 private:
  /// The mode cannot change while others have the file open; either one is then still correct.
  void choose_journal(bool prefer_log) {
    const bool log = prefer_log && is_on_local_disk(path_);
    sqlite3_exec(handle_, log ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE",
                 nullptr, nullptr, nullptr);
  }

  Status step_through(sqlite3_stmt* statement, Values parameters, const RowVisitor& visit) {
    for (int place = 0; const Value& value : parameters) {
      if (bind(statement, ++place, value) != SQLITE_OK) {
        return last_error();
      }
    }
    std::vector<Value> row(visit ? sqlite3_column_count(statement) : 0);
    int outcome = sqlite3_step(statement);
    for (; outcome == SQLITE_ROW; outcome = sqlite3_step(statement)) {
      for (int place = 0; Value & value : row) {
        value = column(statement, place++);
      }
      if (visit) {
        TRY(visit(row));
      }
    }
    return outcome == SQLITE_DONE ? Status() : last_error();
  }

  [[nodiscard]] Error last_error() const {
    const std::string path = printable(path_);
    switch (sqlite3_errcode(handle_)) {
      case SQLITE_BUSY:
        return fail("the store {} is locked by another process; try again when it is done", path)
            .because(Cause::kBusy);
      case SQLITE_NOTADB:
        return fail("{} is not a jobfit store; history files are read with jobfit import", path);
      case SQLITE_CORRUPT:
        return fail("the store {} is damaged; restore a copy, or import into a new one", path);
      case SQLITE_FULL:
        return fail("no space is left for the store {}, or for temporary files in $TMPDIR", path);
      case SQLITE_CANTOPEN:
      case SQLITE_IOERR:
        return fail("the store {}: {} ({})", path, sqlite3_errmsg(handle_),
                    std::strerror(sqlite3_system_errno(handle_)));
      default:
        return fail("the store {}: {}", path, sqlite3_errmsg(handle_));
    }
  }

  std::string path_;
  sqlite3* handle_ = nullptr;
  std::map<std::string, Statement, std::less<>> idle_;
  std::map<std::string, File> locks_;
  bool writing_ = false;
};

}  // namespace

Result<std::unique_ptr<Database>> open_sqlite(const std::string& path, Millis patience) {
  // Counting its memory makes SQLite take a lock at every allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  if (path != kInMemory) {
    TRY(create_privately(path));
  }
  auto database = std::make_unique<Sqlite>(path);
  TRY(database->connect(patience));
  return std::unique_ptr<Database>(std::move(database));
}

Status copy_sqlite(const std::string& path, const std::string& copy, Millis patience) {
  Sqlite database(path);
  TRY(database.connect(patience));
  return database.copy_into(copy);
}

}  // namespace jobfit::store
