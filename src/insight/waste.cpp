#include "insight/waste.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace jobfit::insight {
namespace {

size_t hashed(std::string_view text) {
  return std::hash<std::string_view>()(text);
}

}  // namespace

Group& WasteCounter::group_of(const JobSummary& job) {
  if (group_by_ == GroupBy::kWeek && job.date) {
    const auto week = timezone_.week_of(*job.date);
    const auto [place, added] = groups_.try_emplace(week.time_since_epoch().count());
    if (added) {
      place->second.key = format_date(week);
    }
    return place->second;
  }
  const std::string_view key = std::array<std::string_view, kGroupNames.size()>{
      job.user, job.account, job.partition, job.stem, ""}[static_cast<size_t>(group_by_)];
  const auto [place, added] = groups_.try_emplace(hashed(key));
  if (added) {
    place->second.key = key;
  }
  return place->second;
}

void WasteCounter::add(const JobSummary& job) {
  total.add(job);
  group_of(job).tally.add(job);
  if (job.date) {
    first_date = std::min(first_date.value_or(*job.date), *job.date);
    last_date = std::max(last_date, job.date);
  }
  const auto [place, added] =
      kinds_.try_emplace(std::rotl(hashed(job.user), 17) ^ hashed(job.stem));
  Kind& kind = place->second;
  if (added) {
    kind.user = job.user;
    kind.stem = job.stem;
  }
  kind.tally.add(job);
  if (job.elapsed > Seconds(0) && job.date >= kind.latest_date) {
    kind.latest_date = job.date;
    kind.latest_row = job.row;
  }
}

std::vector<Group> WasteCounter::groups(const Prices& prices) const {
  std::vector<Group> sorted;
  sorted.reserve(groups_.size());
  for (const auto& [hash, group] : groups_) {
    sorted.push_back(group);
  }
  std::ranges::sort(sorted, {}, [&](const Group& group) {
    const double rank =
        group_by_ == GroupBy::kWeek ? 0 : -group.tally.cost(prices, &ResourceTally::avoidable);
    return std::pair(rank, std::string_view(group.key));
  });
  return sorted;
}

std::vector<Kind> WasteCounter::costliest_kinds(const Prices& prices, size_t count) const {
  std::vector<std::pair<double, const Kind*>> ranked;
  for (const auto& [hash, kind] : kinds_) {
    if (const double cost = kind.tally.cost(prices, &ResourceTally::avoidable); cost > 0) {
      ranked.emplace_back(-cost, &kind);
    }
  }
  const auto top = ranked.begin() + static_cast<ptrdiff_t>(std::min(count, ranked.size()));
  std::ranges::partial_sort(ranked, top, {}, [](const auto& entry) {
    return std::tie(entry.first, entry.second->user, entry.second->stem);
  });
  std::vector<Kind> kinds;
  std::transform(ranked.begin(), top, std::back_inserter(kinds),
                 [](const auto& entry) { return *entry.second; });
  return kinds;
}

}  // namespace jobfit::insight
