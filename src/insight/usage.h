#pragma once

#include <array>
#include <vector>

#include "insight/periods.h"
#include "insight/tally.h"

namespace jobfit::insight {

/// From `from` to before `until`.
struct Interval {
  Time from;
  Time until;
};

/// When a job ran. One whose start is unknown is taken to have started when it was submitted.
std::optional<Interval> run_span(const JobSummary& job);

/// What jobs held and used over time, by the same rules as a Tally.
class UsageCounter {
 public:
  /// Of one resource in one period.
  struct Held {
    double allocated = 0;
    double measured = 0;
    double used = 0;
  };
  static constexpr std::array kResources = {&Tally::cpu, &Tally::memory, &Tally::gpu};

  /// Only what lies within `span` counts. The periods cover it.
  UsageCounter(Interval span, Periods periods)
      : span_(span), periods_(periods), sums_(periods.count) {}

  void add(const JobSummary& job);
  /// The mean over the part of the period that is within the span. `resource` is a place in
  /// kResources.
  [[nodiscard]] Held mean(size_t resource, int64_t period) const;

 private:
  [[nodiscard]] double seconds_in(int64_t period, Interval span) const;

  Interval span_;
  Periods periods_;
  std::vector<std::array<Held, kResources.size()>> sums_;
};

}  // namespace jobfit::insight
