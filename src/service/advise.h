#pragma once

#include <span>

#include "script/submission.h"
#include "service/job_advice.h"
#include "service/settings.h"
#include "service/train.h"

namespace jobfit::service {

/// Advises from one store. Keep one for several jobs.
class Adviser {
 public:
  /// `store` and `settings` must outlive it.
  static Result<Adviser> open(store::Store& store, const Settings& settings);

  /// `submission.request.user` says whose history and limits to go by.
  Result<JobAdvice> advise(script::Submission submission);
  /// Advice for running a past job again.
  Result<JobAdvice> advise_again(const Job& job);

 private:
  Adviser(store::Store& store, const Settings& settings) : store_(store), settings_(settings) {}

  store::Store& store_;
  const Settings& settings_;
  CurrentModel current_;
};

/// Advice for each component of a job of `user`'s.
Result<std::vector<JobAdvice>> advise(store::Store& store, const Settings& settings,
                                      std::span<const script::Submission> components,
                                      const std::string& user);

}  // namespace jobfit::service
