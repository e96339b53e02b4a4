#pragma once

#include <span>

#include "script/reading.h"
#include "service/api_client.h"
#include "service/job_advice.h"
#include "store/submissions.h"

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

/// Reads the job's code and inputs, and gives its only component their traits. The components of a
/// heterogeneous job share a script, and get none. With no components, only the text is checked.
script::Reading read_into(std::span<script::Submission> components,
                          const script::CommandLine& command_line, std::string_view text,
                          Millis patience);

/// The advice's document, with what only the client knows.
Result<std::string> with_reading(std::string_view document, const script::Reading& reading);

/// Keeps a submission's original request and its advice, for the job's record to be joined with.
class SubmissionRecord {
 public:
  /// `job` is what was advised on, a component each.
  SubmissionRecord(std::span<const script::Submission> job, std::span<const JobAdvice> components,
                   bool applied);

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
    std::string traits;
    std::vector<Element> elements;
    store::Promise promise;
  };

  Status put(Api& api, const std::optional<std::string>& job_id) const;

  std::vector<Component> components_;
};

}  // namespace jobfit::service
