#pragma once

#include <map>
#include <memory>

#include "store/libpq.h"
#include "store/postgres_values.h"

namespace jobfit::store::postgres {

/// One connection, from its start to its loss. Rows stream from the server one at a time.
class Session {
 public:
  static Result<std::unique_ptr<Session>> open(const std::string& url, Millis patience);
  Session(const Libpq& library, PGconn* connection, std::string name);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// As Database::query.
  Status query(std::string_view sql, Values parameters, const RowVisitor& visit);
  /// Runs statements that have no parameters, and returns the tag of the last, as "COMMIT".
  Result<std::string> execute(const std::string& statements);
  [[nodiscard]] bool lost() const;

 private:
  using Reply = std::unique_ptr<PGresult, void (*)(PGresult*)>;
  struct Row;
  struct Reading;
  struct Prepared {
    std::string name;
    /// kNoType for a parameter that has so far been only NULL.
    std::vector<Type> types;
  };

  [[nodiscard]] Reply own(PGresult* reply) const { return {reply, pq_.PQclear}; }
  Result<std::string> prepare(std::string_view sql, Values parameters);
  Status send(std::string_view sql, Values parameters);
  /// False at the end of the rows.
  Result<bool> receive(Row& row);
  /// Reads the rest of the rows that are on their way, so that another statement can be sent.
  void set_rows_aside();
  void discard_rows();
  [[nodiscard]] Error error_in(const PGresult* reply) const;

  const Libpq& pq_;
  PGconn* connection_;
  /// For messages.
  std::string name_;
  std::map<std::string, Prepared, std::less<>> prepared_;
  int64_t names_given_ = 0;
  /// The query whose rows are on their way, if any.
  Reading* reading_ = nullptr;
};

}  // namespace jobfit::store::postgres
