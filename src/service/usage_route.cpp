#include <algorithm>

#include "insight/usage.h"
#include "service/json.h"
#include "service/parameters.h"
#include "service/tasks.h"
#include "service/views.h"

namespace jobfit::service {
namespace {

using insight::Interval;
using insight::UsageCounter;

constexpr int64_t kUsualPeriods = 120;
constexpr int64_t kMostPeriods = 1000;

/// The key and the unit of each of UsageCounter::kResources.
constexpr auto kResourceKeys = std::to_array<std::pair<const char*, std::string_view>>(
    {{"cpu", ""}, {"memory", "_bytes"}, {"gpu", ""}});

struct Extent {
  /// Of the jobs that ran within the limits.
  Interval span{Time::max(), Time::min()};
  int64_t jobs = 0;
  int64_t undated = 0;
};

Result<Extent> extent_of(store::Store& store, const JobFilter& filter, Interval limits) {
  Extent extent;
  TRY(scan_counted(store, filter, [&](const JobSummary& job) {
    const auto run = insight::run_span(job);
    if (!run) {
      extent.undated += job.elapsed > Seconds() ? 1 : 0;
    } else if (run->from < limits.until && run->until > limits.from) {
      extent.span = {std::min(extent.span.from, run->from),
                     std::max(extent.span.until, run->until)};
      ++extent.jobs;
    }
  }));
  return extent;
}

Json usage_json(const UsageCounter& counter, size_t resource, int64_t periods) {
  const std::string unit(kResourceKeys[resource].second);
  const auto number = [&](double value) { return unit.empty() ? figure(value) : whole(value); };
  Json allocated = Json::array();
  Json measured = Json::array();
  Json used = Json::array();
  for (int64_t period = 0; period < periods; ++period) {
    const UsageCounter::Held mean = counter.mean(resource, period);
    allocated.push_back(number(mean.allocated));
    measured.push_back(number(mean.measured));
    used.push_back(mean.allocated > 0 && mean.measured == 0 ? Json() : number(mean.used));
  }
  return {{"allocated" + unit, allocated}, {"measured" + unit, measured}, {"used" + unit, used}};
}

}  // namespace

Result<net::Response> usage_route(const Call& call) {
  TRY_ASSIGN(JobFilter filter, filter_of(call));
  TRY_ASSIGN(const int64_t points, call.number("points", kUsualPeriods, kMostPeriods));
  // Here they say when jobs ran, not when they were submitted.
  const auto since = std::exchange(filter.since, std::nullopt);
  const auto until = std::exchange(filter.until, std::nullopt);
  if (points == 0 || (until && since >= until)) {
    return misuse("points must be at least 1, and since before until");
  }
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(
      const Extent extent,
      extent_of(call.store, filter, {since.value_or(Time::min()), until.value_or(Time::max())}));
  const bool any = extent.jobs > 0;
  const Interval span{since.value_or(extent.span.from), until.value_or(extent.span.until)};
  const insight::Periods periods =
      any ? insight::Periods::over(span.from, span.until, points, call.settings.timezone)
          : insight::Periods();
  UsageCounter counter(span, periods);
  TRY(any ? scan_counted(call.store, filter, [&](const JobSummary& job) { counter.add(job); })
          : Status());

  const auto if_any = [&](auto value) { return any ? figure(amount(value)) : Json(); };
  Json document = {{"version", kJsonVersion},     {"from", if_any(span.from)},
                   {"until", if_any(span.until)}, {"step_s", if_any(periods.step)},
                   {"jobs", extent.jobs},         {"undated_jobs", extent.undated},
                   {"time", Json::array()}};
  for (int64_t period = 0; period < periods.count; ++period) {
    document["time"].push_back(figure(amount(periods.start(period))));
  }
  for (size_t resource = 0; resource < kResourceKeys.size(); ++resource) {
    document[kResourceKeys[resource].first] = usage_json(counter, resource, periods.count);
  }
  return json_response(compact(document) + '\n');
}

}  // namespace jobfit::service
