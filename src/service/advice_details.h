#pragma once

#include "service/advice_request.h"
#include "service/call.h"
#include "service/job_advice.h"

namespace jobfit::service {

/// The advice's document with "diff", "checks" and "like_jobs", for a question that has a script.
/// It opens no file.
Result<std::string> detailed_advice(const Call& call, const Question& question,
                                    std::vector<JobAdvice> advice);

}  // namespace jobfit::service
