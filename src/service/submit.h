#pragma once

#include <span>

#include "service/job_advice.h"
#include "store/store.h"
#include "store/submissions.h"

namespace jobfit::service {

/// Keeps a submission's original request and its advice, for the job's record to be joined with.
class SubmissionRecord {
 public:
  SubmissionRecord(std::span<const JobAdvice> components, bool applied);

  /// `job_id` is sbatch's, or empty if it is not known. Saving again replaces it.
  Status save(store::Store& store, const std::string& job_id);
  Status discard(store::Store& store) const;

 private:
  std::vector<store::Submitted> rows_;
};

}  // namespace jobfit::service
