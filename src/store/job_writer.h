#pragma once

#include <set>
#include <vector>

#include "store/job_rows.h"
#include "store/summaries.h"

namespace jobfit::store {

struct WriteCounts {
  int64_t added = 0;
  int64_t updated = 0;
  int64_t unchanged = 0;
};

/// Adds jobs to the store in one transaction: none is there until commit(), and then all are.
/// A record of an attempt that is already there is merged with it.
class JobWriter {
 public:
  static Result<JobWriter> begin(Database& database);

  /// Returns the job's row.
  Result<int64_t> add(Job&& job);
  Result<WriteCounts> commit();

 private:
  JobWriter(Database& database, Transaction transaction)
      : database_(database), transaction_(std::move(transaction)) {}

  /// Remembers the id, and says if it may have come before in this transaction.
  bool may_repeat(std::string_view id);
  Result<std::optional<StoredJob>> find(const Job& job);
  Result<int64_t> append(Job&& job);
  Status flush();

  Database& database_;
  Transaction transaction_;
  int64_t first_row_ = 0;
  int64_t next_row_ = 0;
  bool has_submissions_ = false;
  /// A Bloom filter, which spares new jobs a look-up.
  std::vector<uint64_t> seen_;
  std::vector<StoredJob> waiting_;
  SummaryBlock last_block_;
  std::set<int64_t> stale_blocks_;
  WriteCounts counts_;
};

}  // namespace jobfit::store
