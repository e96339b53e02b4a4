#pragma once

#include "service/job_advice.h"
#include "service/train.h"

namespace jobfit::service {

/// A warning about jobfit's own state, not about the job.
void add_aside(std::string warning, JobAdvice& result);

/// Says which model advised, or why none did.
void note_model(const CurrentModel& current, JobAdvice& result);

}  // namespace jobfit::service
