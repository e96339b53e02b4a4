#include "store/postgres.h"

#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "store/location.h"
#include "store/postgres_session.h"

namespace jobfit::store {
namespace {

using postgres::Session;

// Servers of different releases share these numbers, so they never change.
constexpr int64_t kWriteLock = 0x6a6f62666974;

int64_t lock_number(std::string_view name) {
  return static_cast<int64_t>(Hash().with(kWriteLock).with(name).value());
}

std::string take_write_lock() {
  return fmt::format("SELECT pg_advisory_xact_lock({})", kWriteLock);
}

bool changes_rows(std::string_view sql) {
  const std::string_view verb = trim(sql).substr(0, 6);
  return verb == "INSERT" || verb == "UPDATE" || verb == "DELETE";
}

class Postgres : public Database {
 public:
  Postgres(std::string url, Millis patience) : url_(std::move(url)), patience_(patience) {}

  /// A lost connection is made again, unless the caller still counts on what was lost with it.
  /// The session is shared because a visitor may replace the one that is calling it.
  Result<std::shared_ptr<Session>> session() {
    if (session_ != nullptr && !session_->lost()) {
      return session_;
    }
    if (open_ || !locks_.empty()) {
      return fail("the connection to the store {} was lost, and {} with it", shown(url_),
                  open_ ? "a transaction" : "the turn to " + *locks_.begin())
          .because(Cause::kBusy);
    }
    TRY_ASSIGN(session_, Session::open(url_, patience_));
    return session_;
  }

  Status query(std::string_view sql, Values parameters, const RowVisitor& visit) override {
    // As in SQLite, a lone change waits for other writers too.
    if (!open_ && changes_rows(sql)) {
      TRY_ASSIGN(Transaction transaction, Transaction::begin(*this, Access::kWrite));
      TRY(query(sql, parameters, visit));
      return transaction.commit();
    }
    TRY_ASSIGN(const auto live, session());
    if (open_ == Access::kRead && changes_rows(sql)) {
      TRY(live->execute(take_write_lock()));
    }
    return live->query(sql, parameters, visit);
  }

  Status begin(Access access) override {
    if (open_) {
      return fail("the store {}: cannot start a transaction within a transaction", shown(url_));
    }
    TRY_ASSIGN(const auto live, session());
    open_ = access;
    // A writer must see what was committed while it waited, so it takes no snapshot.
    const auto begun = live->execute(
        access == Access::kRead ? "BEGIN ISOLATION LEVEL REPEATABLE READ"
                                : "BEGIN ISOLATION LEVEL READ COMMITTED; " + take_write_lock());
    if (!begun.ok()) {
      rollback();
      return begun.error();
    }
    return {};
  }

  Status commit() override {
    TRY_ASSIGN(const auto live, session());
    TRY_ASSIGN(const std::string tag, live->execute("COMMIT"));
    if (tag != "COMMIT") {
      return fail("the store {}: a statement failed, so its transaction was undone", shown(url_));
    }
    open_.reset();
    return {};
  }

  void rollback() override {
    if (std::exchange(open_, std::nullopt)) {
      // It fails only with the connection, whose loss undoes the transaction too.
      [[maybe_unused]] const auto undone = session_->execute("ROLLBACK");
      release_locks();
    }
  }

  Result<bool> has_table(std::string_view name) override {
    TRY_ASSIGN(const auto found,
               integer("SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND "
                       "tablename = ?",
                       {name}));
    return found.has_value();
  }

  Result<bool> is_blank() override {
    TRY_ASSIGN(const auto tables,
               integer("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()"));
    return tables == 0;
  }

  [[nodiscard]] std::string with_types(std::string_view definition) const override {
    return postgres::with_types(definition);
  }

  Result<bool> try_lock(std::string_view name) override {
    // The server would grant it twice over.
    if (locks_.contains(name)) {
      TRY(session());
      return false;
    }
    TRY_ASSIGN(const auto taken, integer("SELECT pg_try_advisory_lock(?)", {lock_number(name)}));
    if (taken == 1) {
      locks_.emplace(name);
    }
    return taken == 1;
  }

  void unlock(std::string_view name) override {
    if (locks_.erase(std::string(name)) > 0) {
      unreleased_.push_back(lock_number(name));
      release_locks();
    }
  }

  Result<bool> make_private() override { return false; }

 private:
  /// A transaction that has failed runs nothing, so its rollback tries again.
  void release_locks() {
    std::erase_if(unreleased_, [&](int64_t number) {
      return session_->execute(fmt::format("SELECT pg_advisory_unlock({})", number)).ok() ||
             session_->lost();
    });
  }

  std::string url_;
  Millis patience_;
  std::shared_ptr<Session> session_;
  /// The transaction that the caller is in.
  std::optional<Access> open_;
  std::set<std::string, std::less<>> locks_;
  std::vector<int64_t> unreleased_;
};

}  // namespace

Result<std::unique_ptr<Database>> open_postgres(const std::string& url, Millis patience) {
  auto database = std::make_unique<Postgres>(url, patience);
  TRY(database->session());
  return std::unique_ptr<Database>(std::move(database));
}

}  // namespace jobfit::store
