#pragma once

#include <span>

#include "script/submission.h"
#include "service/api_client.h"
#include "service/job_advice.h"

// A client's side of advice and submission.
namespace jobfit::service {

struct AdviceAnswer {
  std::string document;
  std::vector<JobAdvice> components;
};

/// With no `user`, the advice is for the caller.
Result<AdviceAnswer> ask_advice(Api& api, const Settings& settings,
                                std::span<const script::Submission> components,
                                const std::optional<std::string>& user);

/// Keeps a submission's original request and its advice, for the job's record to be joined with.
class SubmissionRecord {
 public:
  SubmissionRecord(std::span<const JobAdvice> components, bool applied);

  /// Before the job is submitted.
  Status announce(Api& api) const { return put(api, std::nullopt); }
  /// `job_id` is sbatch's, or empty if it printed none.
  Status confirm(Api& api, const std::string& job_id) const { return put(api, job_id); }
  Status discard(Api& api) const;

 private:
  struct Component {
    std::string path;
    std::string name;
    Advised advised;
  };

  Status put(Api& api, const std::optional<std::string>& job_id) const;

  std::vector<Component> components_;
};

}  // namespace jobfit::service
