#pragma once

#include <map>
#include <string>
#include <vector>

#include "service/job_order.h"
#include "store/texts.h"

namespace jobfit::service {

/// One job, or all the elements of an array.
struct JobLine {
  /// For an array: its id, the first element's request, and the longest run and highest peak.
  Job job;
  bool is_array = false;
  std::map<State, int64_t> states;
  insight::Tally tally;
  /// On the last line of show_job() only.
  std::optional<store::JobTexts> texts;
};

/// Also for a job that the caller may not see.
Error no_such_job(std::string_view id);

JobLine line_of(Job job);

/// Visits the lines in order, and returns how many there would be with no limit.
Result<int64_t> list_jobs(store::Store& store, const JobsQuery& query,
                          const std::function<void(JobLine&&)>& visit);

/// Every attempt of a job, or every element or component of it, oldest first.
Result<std::vector<JobLine>> show_job(store::Store& store, std::string_view id,
                                      const JobFilter& filter);

}  // namespace jobfit::service
