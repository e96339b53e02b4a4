#pragma once

#include <string>
#include <vector>

#include "job/traits.h"
#include "store/database.h"

// The table `submissions`: what `jobfit sbatch` knew, kept until the scheduler's record of the job
// arrives to be joined with it.
namespace jobfit::store {

struct Submitted {
  /// Chosen at random by whoever submits.
  int64_t key = 0;
  Time at;
  std::string user;
  std::string name;
  /// As sbatch printed it, with "+1" for a component. Empty before that, and with --quiet.
  std::string job_id;
  Advised advised;
  std::string traits;
  std::vector<Element> elements;
};

/// Adds a submission, or gives one that is there its job id.
Status save_submission(Database& database, const Submitted& submitted);
Status drop_submission(Database& database, int64_t key, const std::string& user);
Status drop_submissions_before(Database& database, Time time);
Result<bool> has_submissions(Database& database);

/// Fills in `job.advised` and the traits from the job's submission, if there is one. A submission
/// with no id is taken by the first job of its user, name and size that was submitted at about that
/// time.
Status join_submission(Database& database, Job& job);

}  // namespace jobfit::store
