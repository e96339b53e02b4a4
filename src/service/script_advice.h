#pragma once

#include "script/rewrite.h"
#include "service/job_advice.h"

// Advice as a change to the job's script.
namespace jobfit::service {

/// Fails for a job whose script is never rewritten.
Status check_rewritable(std::span<const script::Submission> components);

/// Adds to the advice's warnings what is left as it is, and why.
script::Rewritten rewrite_script(std::string_view text, std::string_view path,
                                 const script::Submission& job, JobAdvice& advice);

}  // namespace jobfit::service
