#include "store/traffic.h"

#include <algorithm>

#include "job/task.h"
#include "store/values.h"

namespace jobfit::store {

Result<Traffic> recent_traffic(Database& database, const std::string& user, Time now) {
  Traffic traffic;
  const auto each = [&](std::string_view sql, std::initializer_list<Value> parameters, auto note) {
    return database.query(sql, parameters, [&](Values row) {
      const auto found = std::ranges::find_if(traffic, [&](const Lane& lane) {
        return lane.partition == bytes_in(row[0]) && lane.qos == bytes_in(row[1]);
      });
      note(found != traffic.end() ? *found
                                  : traffic.emplace_back(Lane{std::string(bytes_in(row[0])),
                                                              std::string(bytes_in(row[1]))}),
           integer_in(row[2]).value_or(0));
      return Status();
    });
  };
  // The jobs of an array or a burst count once, by the first to start.
  TRY(each(R"(SELECT "partition", qos, min(start - submit) FROM
                (SELECT "partition", qos, user_key, submit, start FROM jobs
                 WHERE coalesce(cluster, '') NOT IN (?, ?) ORDER BY seq DESC LIMIT 1000) AS latest
              WHERE start >= submit GROUP BY "partition", qos, user_key, submit)",
           {kNextflow, kSnakemake},
           [](Lane& lane, int64_t wait) { lane.waits.emplace_back(wait); }));
  const auto key = static_cast<int64_t>(circle_keys({.user = user}).front());
  // An old dump's running jobs have ended since.
  TRY(each(R"(SELECT "partition", qos, count(*) FROM jobs WHERE user_key = ? AND ended IS NULL
              AND submit > ? GROUP BY "partition", qos)",
           {key, stored(now - std::chrono::days(14))},
           [](Lane& lane, int64_t jobs) { lane.own_active = jobs; }));
  TRY(each(R"(SELECT DISTINCT "partition", qos, 1 FROM
                (SELECT "partition", qos, start FROM jobs WHERE user_key = ? AND ended IS NOT NULL
                 ORDER BY ended DESC, seq DESC LIMIT 200) AS latest WHERE start IS NOT NULL)",
           {key}, [](Lane& lane, int64_t) { lane.own_used = true; }));
  return traffic;
}

}  // namespace jobfit::store
