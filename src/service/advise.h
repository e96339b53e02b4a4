#pragma once

#include <string>
#include <vector>

#include "predict/advice.h"
#include "script/submission.h"
#include "service/train.h"

namespace jobfit::service {

/// Advice for one job, or one component of a heterogeneous job, in the form of its own script.
struct JobAdvice {
  Request request;
  int64_t array_elements = 0;
  /// The risk that was asked for.
  double risk = 0;
  std::optional<int64_t> model_version;
  predict::Advice advice;
  /// The chances that the request as written ends in each way. NaN is unknown.
  double oom = predict::kUnknown;
  double timeout = predict::kUnknown;
  double other_failure = predict::kUnknown;
  bool runs_to_limit = false;
  /// The sbatch option that makes each change, by predict::Target; empty where there is none.
  std::array<std::string, predict::kTargets> options;
  std::vector<std::string> evidence;
  std::vector<std::string> warnings;

  [[nodiscard]] std::vector<std::string> sbatch_flags() const;
  /// The chance that memory or time kills the job, at the advice or at the request.
  [[nodiscard]] double combined(double predict::Sizing::*chance) const;
};

/// Advises from one store. Keep one for several jobs.
class Adviser {
 public:
  static Result<Adviser> open(store::Store& store, double risk);

  /// `submission.request.user` says whose history to go by.
  Result<JobAdvice> advise(const script::Submission& submission);
  /// Advice for running a past job again.
  Result<JobAdvice> advise_again(const Job& job);

 private:
  Adviser(store::Store& store, double risk) : store_(store), risk_(risk) {}

  store::Store& store_;
  double risk_;
  CurrentModel current_;
};

}  // namespace jobfit::service
