#pragma once

#include <memory>

#include "insight/examination.h"
#include "service/call.h"
#include "service/json.h"

namespace jobfit::service {

class Adviser;

/// Finds what is wrong with jobs. Keep one for several.
class Examiner {
 public:
  /// `store` and `settings` must outlive it. With an audience, no other job is evidence.
  static Result<Examiner> open(store::Store& store, const Settings& settings,
                               std::optional<Audience> audience = std::nullopt);

  /// Of a job that runs or has ended, the costliest first. It reads the job's series and takes one
  /// advice, so it takes from milliseconds to seconds. `marks`, if given, gets those of its GPUs.
  Result<std::vector<insight::Finding>> examine(const store::StoredJob& attempt,
                                                std::vector<insight::GpuMark>* marks = nullptr);

 private:
  Examiner(store::Store& store, const Settings& settings) : store_(store), settings_(settings) {}

  store::Store& store_;
  const Settings& settings_;
  std::shared_ptr<Adviser> adviser_;
};

/// From a record alone, for a job that is in no store.
std::vector<insight::Finding> findings_of_record(const Job& job, const Settings& settings);

/// Documents keep sbatch's options, under "sbatch_flags", apart from a pod's "settings".
std::vector<std::string> sbatch_flags_among(std::span<const std::string> changes);
std::vector<std::string> settings_among(std::span<const std::string> changes);
std::vector<std::string> changes_in(const Json& entry);

Json finding_json(const insight::Finding& finding, const insight::Prices& prices);
insight::Finding finding_in(const Json& entry);

/// GET /api/v1/jobs/{id}/findings, for the last attempt that has begun.
Result<net::Response> findings_route(const Call& call);

}  // namespace jobfit::service
