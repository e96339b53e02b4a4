#pragma once

#include "base/hash.h"
#include "job/job.h"
#include "job/traits.h"

namespace jobfit {

/// Traits::key, kept apart for each scheduler: a program in an image is not the cluster's own.
inline uint64_t program_key_of(const Request& request, const Traits& traits) {
  const uint64_t key = traits.key(request.user);
  return key == 0 || request.scheduler.empty()
             ? key
             : Hash().with(request.scheduler).with(static_cast<int64_t>(key)).value();
}

}  // namespace jobfit
