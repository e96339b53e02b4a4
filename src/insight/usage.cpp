#include "insight/usage.h"

#include <algorithm>

namespace jobfit::insight {

std::optional<Interval> run_span(const JobSummary& job) {
  const std::optional<Time>& start = job.start ? job.start : job.date;
  if (!start || job.elapsed.value_or(Seconds()) <= Seconds()) {
    return std::nullopt;
  }
  return Interval{*start, *start + *job.elapsed};
}

double UsageCounter::seconds_in(int64_t period, Interval span) const {
  return amount(std::min(span.until, periods_.start(period + 1)) -
                std::max(span.from, periods_.start(period)));
}

void UsageCounter::add(const JobSummary& job) {
  const auto run = run_span(job);
  if (!run || run->until <= span_.from || run->from >= span_.until) {
    return;
  }
  const Interval within{std::max(run->from, span_.from), std::min(run->until, span_.until)};
  Tally tally;
  tally.add(job);
  for (int64_t period = periods_.place_of(within.from); periods_.start(period) < within.until;
       ++period) {
    const double share = seconds_in(period, within) / amount(run->until - run->from);
    for (size_t resource = 0; resource < kResources.size(); ++resource) {
      const ResourceTally& whole = tally.*kResources[resource];
      Held& sum = sums_[period][resource];
      sum.allocated += share * whole.allocated;
      sum.measured += share * whole.measured;
      sum.used += share * whole.used;
    }
  }
}

UsageCounter::Held UsageCounter::mean(size_t resource, int64_t period) const {
  const Held& sum = sums_[period][resource];
  const double seconds = seconds_in(period, span_);
  return {sum.allocated / seconds, sum.measured / seconds, sum.used / seconds};
}

}  // namespace jobfit::insight
