#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job/kind.h"
#include "job/summary.h"
#include "store/job_writer.h"

namespace jobfit::store {

/// A cluster's history.
class Store {
 public:
  enum class IfAbsent {
    kCreate,
    /// Gives an empty store and leaves no file or table behind.
    kPretend,
  };

  /// `location` is the path of a SQLite file, or a PostgreSQL URL. An older store is migrated.
  static Result<Store> open(const std::string& location, IfAbsent if_absent,
                            Millis patience = Seconds(30));

  /// What to tell the user, if opening it was what migrated it.
  [[nodiscard]] std::optional<std::string> upgrade_note() const;

  Result<JobWriter> write_jobs() { return JobWriter::begin(*database_); }
  /// While it lasts, all reads see one state of the store.
  Result<Transaction> snapshot() { return Transaction::begin(*database_, Access::kRead); }

  Result<int64_t> job_count();
  /// Visits, in row order, the summary of each job that the filter admits.
  Status scan(const JobFilter& filter, const std::function<void(const JobSummary&)>& visit);
  /// The same for whole jobs, which is much slower.
  Status read(const JobFilter& filter, const JobVisitor& visit);
  Result<Job> job_at(int64_t row);
  /// Every attempt with this id or raw id, and every element or component of it, oldest first.
  Result<std::vector<StoredJob>> find(std::string_view id);
  /// Visits the jobs of a cluster that have not ended, latest first. An empty `user` is everyone.
  Status unfinished(std::string_view cluster, std::string_view user, const JobVisitor& visit);
  /// Visits the last `most` jobs that ended after `time`, in the order of their ends.
  Status ended_after(Time time, int64_t most, const JobVisitor& visit);
  /// Visits the jobs that were submitted through `jobfit sbatch` and that the filter admits.
  Status advised(const JobFilter& filter, const JobVisitor& visit);

  /// Visits the last `most` jobs of a circle that ended before `before`.
  Status recent(Circle circle, uint64_t key, Time before, size_t most, const JobVisitor& visit);
  /// The same for the jobs, whoever's they are, that share a Traits::key().
  Status recent_of_programs(uint64_t key, Time before, size_t most, const JobVisitor& visit);
  /// Visits up to `most` jobs of a circle that were submitted by `at` and had not ended.
  Status active(Circle circle, uint64_t key, Time at, size_t most, const JobVisitor& visit);

  Database& database() { return *database_; }

 private:
  Store(std::unique_ptr<Database> database, int64_t found_version)
      : database_(std::move(database)), found_version_(found_version) {}

  std::unique_ptr<Database> database_;
  int64_t found_version_;
};

}  // namespace jobfit::store
