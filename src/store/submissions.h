#pragma once

#include <string>
#include <vector>

#include "job/traits.h"
#include "store/database.h"

// The table `submissions`: what `jobfit sbatch` knew, kept until the scheduler's record of the job
// arrives to be joined with it.
namespace jobfit::store {

/// What the advice said would happen at the advised sizes.
struct Promise {
  std::optional<double> memory_risk;
  std::optional<double> time_risk;
  /// The use that it expected.
  std::optional<Bytes> memory;
  std::optional<Seconds> time;
};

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
  Promise promise;
};

/// Adds a submission, or gives one that is there its job id.
Status save_submission(Database& database, const Submitted& submitted);
Status drop_submission(Database& database, int64_t key, const std::string& user);
Status drop_submissions_before(Database& database, Time time);
Result<bool> has_submissions(Database& database);

/// Fills in `job.advised` and the traits from the job's submission, if there is one. A submission
/// with no id is taken by the first job of its user, name and size that was submitted at about that
/// time. The promise is kept for the job at `row`.
Status join_submission(Database& database, Job& job, int64_t row);

/// All unknown for a job that was submitted with none.
Result<Promise> promise_of(Database& database, int64_t row);

}  // namespace jobfit::store
