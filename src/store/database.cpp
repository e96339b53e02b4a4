#include "store/database.h"

#include <thread>

namespace jobfit::store {

std::optional<int64_t> integer_in(const Value& value) {
  const auto* number = std::get_if<int64_t>(&value);
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::string_view bytes_in(const Value& value) {
  if (const auto* blob = std::get_if<Blob>(&value)) {
    return blob->bytes;
  }
  const auto* text = std::get_if<std::string_view>(&value);
  return text != nullptr ? *text : "";
}

Result<std::optional<int64_t>> Database::integer(std::string_view sql,
                                                 std::initializer_list<Value> parameters) {
  std::optional<int64_t> found;
  TRY(query(sql, parameters, [&](Values row) {
    found = found ? found : integer_in(row[0]);
    return Status();
  }));
  return found;
}

Result<Transaction> Transaction::begin(Database& database, Access access) {
  TRY(database.begin(access));
  return Transaction(database);
}

Transaction::~Transaction() {
  if (database_ != nullptr) {
    database_->rollback();
  }
}

Status Transaction::commit() {
  TRY(database_->commit());
  database_ = nullptr;
  return {};
}

Result<Turn> Turn::take(Database& database, std::string_view task, Millis patience) {
  constexpr Millis kPause(50);
  for (Millis waited(0);; waited += kPause) {
    TRY_ASSIGN(const bool locked, database.try_lock(task));
    if (locked) {
      return Turn(database, task);
    }
    if (waited >= patience) {
      return fail("another {} is at work on this store; try again when it is done", task)
          .because(Cause::kBusy);
    }
    std::this_thread::sleep_for(kPause);
  }
}

Turn::~Turn() {
  if (database_ != nullptr) {
    database_->unlock(task_);
  }
}

}  // namespace jobfit::store
