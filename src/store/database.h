#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "base/units.h"

// The seam between the store and a database engine. Above it, all SQL is what SQLite and
// PostgreSQL share, with `?` for parameters. They differ in where NULL sorts and in the order of
// ties, so state both; and after an error, PostgreSQL lets a transaction only be rolled back.
namespace jobfit::store {

struct Blob {
  std::string_view bytes;
};

/// NULL, an integer, text or bytes. Text and bytes are borrowed.
using Value = std::variant<std::monostate, int64_t, std::string_view, Blob>;
using Values = std::span<const Value>;
using RowVisitor = std::function<Status(Values row)>;

/// The value if it has that type, else nullopt or empty.
std::optional<int64_t> integer_in(const Value& value);
std::string_view bytes_in(const Value& value);

enum class Access {
  kRead,
  /// Excludes other writers.
  kWrite,
  /// As kWrite, for filling an empty store. Readers may have to wait.
  kLoad,
};

/// One connection, for one thread at a time. Its loss is an error of Cause::kBusy. The next use
/// makes it again, but not before a transaction that was open has been rolled back and each lock
/// that was held has been unlocked: until then, every call fails.
class Database {
 public:
  virtual ~Database() = default;

  /// Runs one statement. A row's values last for that call of `visit`, which may run others.
  virtual Status query(std::string_view sql, Values parameters, const RowVisitor& visit) = 0;
  virtual Status begin(Access access) = 0;
  virtual Status commit() = 0;
  virtual void rollback() = 0;
  virtual Result<bool> has_table(std::string_view name) = 0;
  /// The database holds no table at all.
  virtual Result<bool> is_blank() = 0;
  /// Replaces {ROW_KEY} and {BYTES} in a table's definition with the engine's own types.
  [[nodiscard]] virtual std::string with_types(std::string_view definition) const = 0;

  /// Locks that exclude other processes from a task, not from the data. One is held until it is
  /// unlocked, or the connection or its process ends.
  virtual Result<bool> try_lock(std::string_view name) = 0;
  virtual void unlock(std::string_view name) = 0;
  /// Takes away any right of other users to read the store's files. True if there was one.
  virtual Result<bool> make_private() = 0;

  Status run(std::string_view sql, std::initializer_list<Value> parameters = {}) {
    return query(sql, parameters, nullptr);
  }
  /// The first column of the first row, if there is one and it is not NULL.
  Result<std::optional<int64_t>> integer(std::string_view sql,
                                         std::initializer_list<Value> parameters = {});
};

/// Rolls back unless it is committed.
class Transaction {
 public:
  static Result<Transaction> begin(Database& database, Access access);
  Transaction(Transaction&& other) noexcept : database_(std::exchange(other.database_, nullptr)) {}
  ~Transaction();
  Status commit();

 private:
  explicit Transaction(Database& database) : database_(&database) {}

  Database* database_;
};

/// Holds one of the database's named locks, so that one process at a time does a task.
class Turn {
 public:
  static Result<Turn> take(Database& database, std::string_view task, Millis patience);
  Turn(Turn&& other) noexcept
      : database_(std::exchange(other.database_, nullptr)), task_(std::move(other.task_)) {}
  ~Turn();

 private:
  Turn(Database& database, std::string_view task) : database_(&database), task_(task) {}

  Database* database_;
  std::string task_;
};

}  // namespace jobfit::store
