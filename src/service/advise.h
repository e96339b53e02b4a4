#pragma once

#include "job/site.h"
#include "script/submission.h"
#include "service/job_advice.h"
#include "service/settings.h"
#include "service/train.h"

namespace jobfit::service {

/// Advises from one store. Keep one for several jobs.
class Adviser {
 public:
  /// `store` and `settings` must outlive it. With an audience, no other job is evidence.
  static Result<Adviser> open(store::Store& store, const Settings& settings,
                              std::optional<Audience> audience = std::nullopt);

  /// `submission.request.user` says whose history and limits to go by.
  Result<JobAdvice> advise(script::Submission submission);
  /// Advice for running a past job again. `row` is its place in the store.
  Result<JobAdvice> advise_again(const Job& job, int64_t row);

  /// As load_site() gives it. The last user's is kept, as one user's jobs tend to come together.
  Result<std::optional<Site>> site_of(const std::string& user);

 private:
  Adviser(store::Store& store, const Settings& settings) : store_(store), settings_(settings) {}

  store::Store& store_;
  const Settings& settings_;
  std::optional<Audience> audience_;
  CurrentModel current_;
  std::optional<std::string> site_user_;
  std::optional<Site> site_;
};

/// What a job that accounting or the queue shows must have asked for.
script::Submission submission_of(const Job& job);
/// The same, with the form of the options in `written`.
script::Submission written_submission(const Job& job,
                                      const std::optional<script::Submission>& written);
/// The same, with the form of its options where the store has its script. `row` is its place there.
Result<script::Submission> stored_submission(store::Store& store, const Job& job, int64_t row);

}  // namespace jobfit::service
