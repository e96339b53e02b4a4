#pragma once

#include "job/site.h"
#include "service/job_advice.h"
#include "service/why_record.h"

namespace jobfit::service {

struct Mending {
  /// Empty where no option can mend it.
  std::vector<std::string> flags;
  /// Sentences on the sizes and the site's limits.
  std::vector<std::string> notes;
};

/// More memory, time or GPU memory may mend it, so the advice and the site's limits are wanted.
bool is_about_size(insight::FailureCause cause);

/// The sbatch options that keep a job from failing in the same way. Either pointer may be null.
Mending mend(const JobRecord& record, const insight::Failure& failure, const JobAdvice* advice,
             const Site* site);

}  // namespace jobfit::service
