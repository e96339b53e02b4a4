#include "store/models.h"

#include "store/values.h"

namespace jobfit::store {
namespace {

constexpr int64_t kModelsKept = 5;

}  // namespace

Result<std::optional<StoredModel>> current_model(Database& database) {
  std::optional<StoredModel> model;
  TRY(database.query(
      "SELECT version, learned_until, packed FROM models WHERE accepted = 1 ORDER BY version DESC "
      "LIMIT 1",
      {}, [&](Values row) {
        model = {integer_in(row[0]).value_or(0), time_in(row[1]), std::string(bytes_in(row[2]))};
        return Status();
      }));
  return model;
}

Result<int64_t> jobs_at_last_training(Database& database) {
  TRY_ASSIGN(const auto jobs,
             database.integer("SELECT jobs FROM models ORDER BY version DESC LIMIT 1"));
  return jobs.value_or(0);
}

Result<int64_t> add_model(Database& database, Time trained_at, int64_t jobs, Time learned_until,
                          std::string_view bytes) {
  TRY_ASSIGN(Transaction transaction, Transaction::begin(database, Access::kWrite));
  TRY_ASSIGN(const auto last, database.integer("SELECT max(version) FROM models"));
  const int64_t version = last.value_or(0) + 1;
  TRY(database.run("INSERT INTO models VALUES (?, ?, ?, ?, ?, ?)",
                   {version, stored(trained_at), jobs, int64_t{bytes.empty() ? 0 : 1},
                    stored(learned_until), bytes.empty() ? Value() : Blob{bytes}}));
  TRY(
      database.run("UPDATE models SET packed = NULL WHERE packed IS NOT NULL AND version NOT IN "
                   "(SELECT version FROM models WHERE accepted = 1 ORDER BY version DESC LIMIT ?)",
                   {kModelsKept}));
  TRY(transaction.commit());
  return version;
}

Status update_model(Database& database, const StoredModel& before, Time learned_until,
                    std::string_view bytes) {
  return database.run(
      "UPDATE models SET learned_until = ?, packed = ? WHERE version = ? AND learned_until = ?",
      {stored(learned_until), Blob{bytes}, before.version, stored(before.learned_until)});
}

Result<std::optional<Training>> current_training(Database& database) {
  std::optional<Training> training;
  TRY(
      database.query("SELECT version, trained_at, jobs FROM models WHERE accepted = 1 ORDER BY "
                     "version DESC LIMIT 1",
                     {}, [&](Values row) {
                       training = {integer_in(row[0]).value_or(0), time_in(row[1]),
                                   integer_in(row[2]).value_or(0)};
                       return Status();
                     }));
  return training;
}

Result<std::optional<StoredReplay>> read_replay(Database& database) {
  std::optional<StoredReplay> replay;
  TRY(database.query("SELECT computed_at, jobs, risk_ppb, scores FROM replay", {}, [&](Values row) {
    replay = {time_in(row[0]), integer_in(row[1]).value_or(0), share_in(row[2]).value_or(0),
              std::string(bytes_in(row[3]))};
    return Status();
  }));
  return replay;
}

Status save_replay(Database& database, const StoredReplay& replay) {
  TRY_ASSIGN(Transaction transaction, Transaction::begin(database, Access::kWrite));
  TRY(database.run("DELETE FROM replay"));
  TRY(database.run(
      "INSERT INTO replay VALUES (?, ?, ?, ?)",
      {stored(replay.computed_at), replay.jobs, stored_share(replay.risk), replay.scores}));
  return transaction.commit();
}

}  // namespace jobfit::store
