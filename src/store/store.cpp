#include "store/store.h"

#include <algorithm>
#include <filesystem>

#include "job/pod.h"
#include "store/location.h"
#include "store/schema.h"
#include "store/values.h"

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
      {static_cast<int64_t>(key), stored(before), static_cast<int64_t>(most)}, visit);
}

/// Named as POD or NAMESPACE/POD. See job/pod.h.
Result<std::vector<StoredJob>> attempts_of_pod(Database& database, std::string_view name) {
  const size_t slash = name.find('/');
  const std::string head =
      slash == std::string_view::npos
          ? std::string(name)
          : fmt::format("{}:{}", name.substr(slash + 1), name.substr(0, slash));
  std::vector<StoredJob> jobs;
  TRY(select_jobs(database, "WHERE id > ? AND id < ?", {head + ':', head + ';'},
                  [&](StoredJob&& stored) {
                    if (is_pod(stored.job.request)) {
                      jobs.push_back(std::move(stored));
                    }
                    return Status();
                  }));
  return jobs;
}

/// A filter, which also admits the jobs whose id is the one word that it searches for.
class Search {
 public:
  static Result<Search> of(Store& store, const JobFilter& filter) {
    Search search(filter);
    if (filter.words.size() == 1) {
      TRY_ASSIGN(const auto jobs, store.find(filter.words.front()));
      std::ranges::transform(jobs, std::back_inserter(search.rows_), &StoredJob::row);
      std::ranges::sort(search.rows_);
    }
    return search;
  }

  [[nodiscard]] bool admits(const JobSummary& job, int64_t row) const {
    return (std::ranges::binary_search(rows_, row) ? wordless_ : filter_).admits(job);
  }

 private:
  explicit Search(const JobFilter& filter) : filter_(filter), wordless_(filter) {
    wordless_.words.clear();
  }

  JobFilter filter_;
  JobFilter wordless_;
  std::vector<int64_t> rows_;
};

Status select_admitted(Store& store, std::string_view clauses, const JobFilter& filter,
                       const JobVisitor& visit) {
  TRY_ASSIGN(const Search search, Search::of(store, filter));
  return select_jobs(store.database(), clauses, {}, [&](StoredJob&& stored) {
    const std::string stem = name_stem(stored.job.request.name);
    return search.admits(summarise(stored.job, stem), stored.row) ? visit(std::move(stored))
                                                                  : Status();
  });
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
  TRY_ASSIGN(const int64_t version, migrate(*database, migrations()));
  return Store(std::move(database), version);
}

std::optional<std::string> Store::upgrade_note() const {
  const int64_t latest = std::ssize(migrations());
  if (found_version_ == 0 || found_version_ == latest) {
    return std::nullopt;
  }
  return fmt::format(
      "upgraded the store from schema version {} to {}, which an older jobfit refuses",
      found_version_, latest);
}

Result<int64_t> Store::job_count() {
  return count_jobs(*database_);
}

Status Store::scan(const JobFilter& filter, const std::function<void(const JobSummary&)>& visit) {
  TRY_ASSIGN(const Search search, Search::of(*this, filter));
  return scan_summaries(*database_, [&](const JobSummary& job) {
    if (search.admits(job, job.row)) {
      visit(job);
    }
  });
}

Status Store::read(const JobFilter& filter, const JobVisitor& visit) {
  return select_admitted(*this, "ORDER BY seq", filter, visit);
}

Status Store::advised(const JobFilter& filter, const JobVisitor& visit) {
  return select_admitted(*this, "WHERE advice_applied IS NOT NULL ORDER BY seq", filter, visit);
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
                     {stored(time), most}, visit);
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
  if (jobs.empty()) {
    TRY_ASSIGN(jobs, attempts_of_pod(*database_, id));
  }
  std::ranges::sort(jobs, {}, [](const StoredJob& stored) {
    const Job& job = stored.job;
    // A pod's containers are all submitted at once, and one that waits is yet to come.
    const Time turn = is_pod(job.request) ? job.start.value_or(Time::max()) : Time();
    return std::tuple(job.submit, turn, job.id.size(), std::string_view(job.id), job.start,
                      stored.row);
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
  const Value seconds = stored(at);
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
