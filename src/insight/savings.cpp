#include "insight/savings.h"

#include "job/kind.h"

namespace jobfit::insight {
namespace {

template <class T>
double freed(const std::optional<T>& asked, const std::optional<T>& granted) {
  return asked && granted ? amount(*asked) - amount(*granted) : 0;
}

}  // namespace

void Savings::add(const Job& job) {
  ++advised;
  if (job.advised.applied != 1) {
    return;
  }
  ++applied;
  if (is_active(job.state) || !job.start || !job.elapsed) {
    return;
  }
  ++ended;
  const Request asked = as_submitted(job);
  const Request& granted = job.request;
  // A job that gave no size had the site's default, which the advice replaced.
  const bool memory_kill =
      ran_out_of_memory(job) && (!asked.memory || granted.memory < asked.memory);
  const bool time_kill =
      job.state == State::kTimeout && (!asked.time_limit || granted.time_limit < asked.time_limit);
  if (memory_kill || time_kill) {
    ++(memory_kill ? memory_kills : time_kills);
    lost.add(summarise(job, ""));
    return;
  }
  byte_seconds += freed(asked.memory, granted.memory) * amount(*job.elapsed);
  if (job.advised.cpus != job.advised.original_cpus) {
    cpu_seconds += freed(asked.cpus, granted.cpus) * amount(*job.elapsed);
  }
  limit_seconds += freed(asked.time_limit, granted.time_limit);
  const bool beyond =
      (asked.memory && job.usage.peak_memory > asked.memory && !peak_is_probably_cache(job)) ||
      (asked.time_limit && job.elapsed > asked.time_limit);
  kills_averted += job.state == State::kCompleted && beyond ? 1 : 0;
}

}  // namespace jobfit::insight
