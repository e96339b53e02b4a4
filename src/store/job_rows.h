#pragma once

#include <functional>
#include <string>
#include <vector>

#include "job/job.h"
#include "store/database.h"

// Between a Job and a row of the table `jobs`.
namespace jobfit::store {

struct StoredJob {
  /// From 0 in the order of arrival, with no gaps.
  int64_t row = 0;
  Job job;
};

using JobVisitor = std::function<Status(StoredJob&& stored)>;

/// Visits the jobs that `clauses` ("WHERE id = ? ORDER BY ...") choose.
Status select_jobs(Database& database, std::string_view clauses,
                   std::initializer_list<Value> parameters, const JobVisitor& visit);

Result<int64_t> count_jobs(Database& database);

Status insert_jobs(Database& database, std::span<const StoredJob> jobs);

}  // namespace jobfit::store
