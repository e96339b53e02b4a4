#include "store/expiry.h"

#include <algorithm>

#include "store/values.h"

namespace jobfit::store {
namespace {

constexpr Seconds kLongestStride = std::chrono::hours(6);

}  // namespace

Result<Time> expiry_time(Database& database, std::string_view task, Time now) {
  TRY_ASSIGN(Transaction transaction, Transaction::begin(database, Access::kWrite));
  TRY_ASSIGN(const auto last,
             database.integer("SELECT reached FROM expiry_clocks WHERE task = ?", {task}));
  const Time reached = last ? Time(Seconds(*last)) : now;
  const Time believed = std::min(now, reached + kLongestStride);
  // It never goes back, or one run with the clock at 1970 would take years to make up.
  TRY(database.run(
      "INSERT INTO expiry_clocks VALUES (?, ?) ON CONFLICT (task) DO UPDATE SET reached = "
      "excluded.reached",
      {task, stored(std::max(reached, believed))}));
  TRY(transaction.commit());
  return believed;
}

}  // namespace jobfit::store
