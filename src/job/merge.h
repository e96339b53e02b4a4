#pragma once

#include "job/job.h"

namespace jobfit {

/// Two records tell of one attempt: the same cluster, job and submit time, as far as both say.
bool same_attempt(const Job& a, const Job& b);

/// What is known of an attempt once `incoming` joins `stored`. The later state wins, whichever
/// came first, and a record never erases a fact that it lacks.
Job merge(const Job& stored, const Job& incoming);

}  // namespace jobfit
