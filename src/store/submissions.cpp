#include "store/submissions.h"

#include "base/text.h"
#include "store/values.h"

namespace jobfit::store {
namespace {

/// How far the submitting host's clock may be from the controller's. MUNGE allows no more.
constexpr Seconds kClockSkew(300);
/// With no id to go by, the clocks must agree closely, and sbatch must not have been kept waiting.
constexpr Seconds kEarliest(2);
constexpr Seconds kLatest(60);

/// An element that was not read has the traits of the one that was advised on, less its figures.
Traits traits_of(std::string_view id, std::string_view whole, std::string_view elements) {
  if (array_of(id).empty() || elements.empty()) {
    return parse_traits(whole);
  }
  const std::string start = fmt::format("\n{}\t", id.substr(array_of(id).size() + 1));
  if (const size_t place = elements.find(start); place != std::string_view::npos) {
    elements.remove_prefix(place + start.size());
    return parse_traits(take_until(elements, '\n'));
  }
  Traits traits = parse_traits(whole);
  for (auto& figure : traits.figures) {
    figure.second.reset();
  }
  return traits;
}

Status select_one(Database& database, std::string_view clauses,
                  std::initializer_list<Value> parameters, Job& job, int64_t& key) {
  Advised& advised = job.advised;
  return database.query(
      fmt::format(
          "SELECT original_mem_bytes, original_time_limit_s, original_cpus, "
          "advised_mem_bytes, advised_time_limit_s, advised_cpus, applied, seq, traits, elements "
          "FROM submissions {} LIMIT 1",
          clauses),
      parameters, [&](Values row) {
        load(row[0], advised.original_memory);
        load(row[1], advised.original_time_limit);
        load(row[2], advised.original_cpus);
        load(row[3], advised.memory);
        load(row[4], advised.time_limit);
        load(row[5], advised.cpus);
        load(row[6], advised.applied);
        key = integer_in(row[7]).value_or(0);
        if (const std::string_view traits = bytes_in(row[8]); !traits.empty()) {
          set_traits(traits_of(job.id, traits, bytes_in(row[9])), job.request);
        }
        return Status();
      });
}

constexpr std::string_view kPromiseColumns =
    "mem_risk_ppb, time_risk_ppb, mem_p50_bytes, time_p50_s";

Status keep_promise(Database& database, int64_t key, int64_t row) {
  return database.run(fmt::format("INSERT INTO promises SELECT ?, {0} FROM submissions WHERE seq = "
                                  "? AND coalesce({0}) IS NOT NULL ON CONFLICT DO NOTHING",
                                  kPromiseColumns),
                      {row, key});
}

}  // namespace

Status save_submission(Database& database, const Submitted& submitted) {
  const Advised& advised = submitted.advised;
  const Promise& promise = submitted.promise;
  std::string elements;
  for (const auto& [index, traits] : submitted.elements) {
    elements += fmt::format("\n{}\t{}", index, traits_text(traits));
  }
  return database.run(
      R"(INSERT INTO submissions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT (seq) DO UPDATE SET job_id = excluded.job_id
         WHERE submissions."user" = excluded."user")",
      {submitted.key, stored(submitted.at), submitted.user, submitted.name, submitted.job_id,
       stored(advised.original_memory), stored(advised.original_time_limit),
       stored(advised.original_cpus), stored(advised.memory), stored(advised.time_limit),
       stored(advised.cpus), advised.applied.value_or(0), submitted.traits, elements,
       stored_share(promise.memory_risk), stored_share(promise.time_risk), stored(promise.memory),
       stored(promise.time)});
}

Status drop_submission(Database& database, int64_t key, const std::string& user) {
  return database.run(R"(DELETE FROM submissions WHERE seq = ? AND "user" = ?)", {key, user});
}

Status drop_submissions_before(Database& database, Time time) {
  return database.run("DELETE FROM submissions WHERE submit < ?", {stored(time)});
}

Result<bool> has_submissions(Database& database) {
  TRY_ASSIGN(const auto any, database.integer("SELECT 1 FROM submissions LIMIT 1"));
  return any.has_value();
}

Status join_submission(Database& database, Job& job, int64_t row) {
  if (job.advised.applied || !job.submit) {
    return {};
  }
  const std::string_view id = array_of(job.id).empty() ? job.id : array_of(job.id);
  const Request& request = job.request;
  int64_t key = 0;
  // A requeue gives the job a later submit time. The name tells it from one that reuses its id.
  TRY(select_one(database,
                 R"(WHERE job_id = ? AND "user" = ? AND submit <= ? AND (submit >= ? OR name = ?)
                    ORDER BY submit DESC, seq DESC)",
                 {id, request.user, stored(*job.submit + kClockSkew),
                  stored(*job.submit - kClockSkew - kLatest), request.name},
                 job, key));
  if (job.advised.applied) {
    return keep_promise(database, key, row);
  }
  TRY(select_one(
      database,
      R"(WHERE job_id = '' AND "user" = ? AND name = ? AND submit BETWEEN ? AND ?
                    AND coalesce(CASE applied WHEN 1 THEN advised_time_limit_s
                                 ELSE original_time_limit_s END, ?) = ?
                    AND (applied = 0 OR advised_mem_bytes = original_mem_bytes
                         OR coalesce(original_mem_bytes, -1) <> ?) ORDER BY submit, seq)",
      {request.user, request.name, stored(*job.submit - kLatest), stored(*job.submit + kEarliest),
       request.time_limit.value_or(Seconds()).count(),
       request.time_limit.value_or(Seconds()).count(), request.memory.value_or(Bytes()).count()},
      job, key));
  if (!job.advised.applied) {
    return {};
  }
  TRY(database.run("UPDATE submissions SET job_id = ? WHERE seq = ?", {id, key}));
  return keep_promise(database, key, row);
}

Result<Promise> promise_of(Database& database, int64_t row) {
  Promise promise;
  const Value key = row;
  TRY(database.query(fmt::format("SELECT {} FROM promises WHERE seq = ?", kPromiseColumns),
                     {&key, 1}, [&](Values values) {
                       promise = {share_in(values[0]), share_in(values[1])};
                       load(values[2], promise.memory);
                       load(values[3], promise.time);
                       return Status();
                     }));
  return promise;
}

}  // namespace jobfit::store
