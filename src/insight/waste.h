#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/calendar.h"
#include "insight/tally.h"

namespace jobfit::insight {

enum class GroupBy { kUser, kAccount, kPartition, kName, kWeek };
constexpr std::array<std::string_view, 5> kGroupNames = {"user", "account", "partition", "name",
                                                         "week"};

struct Group {
  /// Empty if unknown. A name is its stem; a week is the date of its Monday.
  std::string key;
  Tally tally;
};

/// One user's jobs of one name stem.
struct Kind {
  std::string user;
  std::string stem;
  Tally tally;
  /// The store's row of the last one submitted that ran.
  int64_t latest_row = 0;
  std::optional<Time> latest_date;
};

/// Adds up jobs in all, by group and by kind.
class WasteCounter {
 public:
  WasteCounter(GroupBy group_by, Timezone zone) : group_by_(group_by), timezone_(std::move(zone)) {}

  void add(const JobSummary& job);

  Tally total;
  std::optional<Time> first_date;
  std::optional<Time> last_date;
  /// Weeks in order; others by avoidable cost, the highest first.
  [[nodiscard]] std::vector<Group> groups(const Prices& prices) const;
  [[nodiscard]] std::vector<Kind> costliest_kinds(const Prices& prices, size_t count) const;

 private:
  Group& group_of(const JobSummary& job);

  GroupBy group_by_;
  Timezone timezone_;
  /// By a 64-bit hash of the key, which spares a string for each job.
  std::unordered_map<size_t, Group> groups_;
  std::unordered_map<size_t, Kind> kinds_;
};

}  // namespace jobfit::insight
