#include "store/store.h"

#include <algorithm>
#include <filesystem>

#include "store/location.h"
#include "store/schema.h"

namespace jobfit::store {
namespace {

std::string_view column_of(Circle circle) {
  return kCircleColumns[static_cast<size_t>(circle)];
}

Status last_ended(Database& database, std::string_view column, uint64_t key, Time before,
                  size_t most, const JobVisitor& visit) {
  return select_jobs(
      database,
      fmt::format("WHERE {} = ? AND ended < ? ORDER BY ended DESC, seq DESC LIMIT ?", column),
      {static_cast<int64_t>(key), before.time_since_epoch().count(), static_cast<int64_t>(most)},
      visit);
}

JobVisitor admitting(const JobFilter& filter, const JobVisitor& visit) {
  return [&](StoredJob&& stored) {
    const std::string stem = name_stem(stored.job.request.name);
    return filter.admits(summarise(stored.job, stem)) ? visit(std::move(stored)) : Status();
  };
}

}  // namespace

Result<Store> Store::open(const std::string& location, IfAbsent if_absent, Millis patience) {
  std::error_code error;
  const bool may_pretend = if_absent == IfAbsent::kPretend;
  const bool no_file = !is_url(location) && !std::filesystem::exists(location, error) && !error;
  TRY_ASSIGN(auto database,
             open_database(may_pretend && no_file ? ":memory:" : location, patience));
  if (may_pretend && is_url(location)) {
    TRY_ASSIGN(const bool blank, database->is_blank());
    if (blank) {
      TRY_ASSIGN(database, open_database(":memory:", patience));
    }
  }
  TRY(migrate(*database, migrations()));
  return Store(std::move(database));
}

Result<int64_t> Store::job_count() {
  return count_jobs(*database_);
}

Status Store::scan(const JobFilter& filter, const std::function<void(const JobSummary&)>& visit) {
  return scan_summaries(*database_, [&](const JobSummary& job) {
    if (filter.admits(job)) {
      visit(job);
    }
  });
}

Status Store::read(const JobFilter& filter, const JobVisitor& visit) {
  return select_jobs(*database_, "ORDER BY seq", {}, admitting(filter, visit));
}

Status Store::advised(const JobFilter& filter, const JobVisitor& visit) {
  return select_jobs(*database_, "WHERE advice_applied IS NOT NULL ORDER BY seq", {},
                     admitting(filter, visit));
}

Status Store::unfinished(std::string_view cluster, std::string_view user, const JobVisitor& visit) {
  return select_jobs(
      *database_,
      R"(WHERE ended IS NULL AND cluster = ? AND (? = '' OR "user" = ?) ORDER BY seq DESC)",
      {cluster, user, user}, visit);
}

Status Store::ended_after(Time time, int64_t most, const JobVisitor& visit) {
  return select_jobs(*database_,
                     "WHERE seq IN (SELECT seq FROM jobs WHERE ended > ? ORDER BY ended DESC, "
                     "seq DESC LIMIT ?) ORDER BY ended, seq",
                     {time.time_since_epoch().count(), most}, visit);
}

Result<Job> Store::job_at(int64_t row) {
  Result<Job> job = fail("the store has lost job row {}; restore a copy", row);
  TRY(select_jobs(*database_, "WHERE seq = ?", {row}, [&](StoredJob&& stored) {
    job = std::move(stored.job);
    return Status();
  }));
  return job;
}

Result<std::vector<StoredJob>> Store::find(std::string_view id) {
  std::vector<StoredJob> jobs;
  // The parts of 123 are the ids from "123_" to before "123`", and from "123+" to before "123,".
  const auto bound = [&](char mark) { return std::string(id) + mark; };
  TRY(select_jobs(
      *database_, "WHERE id = ? OR raw_id = ? OR (id > ? AND id < ?) OR (id > ? AND id < ?)",
      {id, id, bound('_'), bound('`'), bound('+'), bound(',')}, [&](StoredJob&& stored) {
        jobs.push_back(std::move(stored));
        return Status();
      }));
  std::ranges::sort(jobs, {}, [](const StoredJob& stored) {
    const Job& job = stored.job;
    return std::tuple(job.submit, job.id.size(), std::string_view(job.id), job.start, stored.row);
  });
  return jobs;
}

Status Store::recent(Circle circle, uint64_t key, Time before, size_t most,
                     const JobVisitor& visit) {
  return last_ended(*database_, column_of(circle), key, before, most, visit);
}

Status Store::recent_of_programs(uint64_t key, Time before, size_t most, const JobVisitor& visit) {
  return last_ended(*database_, "program_key", key, before, most, visit);
}

Status Store::active(Circle circle, uint64_t key, Time at, size_t most, const JobVisitor& visit) {
  const auto key_value = static_cast<int64_t>(key);
  const int64_t seconds = at.time_since_epoch().count();
  const auto limit = static_cast<int64_t>(most);
  const auto clauses = [&](std::string_view ended) {
    return fmt::format("WHERE {} = ? AND submit <= ? AND {} LIMIT ?", column_of(circle), ended);
  };
  TRY(select_jobs(*database_, clauses("ended IS NULL ORDER BY seq"), {key_value, seconds, limit},
                  visit));
  return select_jobs(*database_, clauses("ended >= ? ORDER BY ended, seq"),
                     {key_value, seconds, seconds, limit}, visit);
}

}  // namespace jobfit::store
