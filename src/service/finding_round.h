#pragma once

#include "base/process.h"
#include "service/settings.h"
#include "store/store.h"

namespace jobfit::service {

/// Goes round the running jobs. It adds each new finding to the event feed, flags the GPUs that
/// run far behind their peers, and marks those that are under-used or too large. All that must last
/// is in the store: any number may run at once.
class FindingRound {
 public:
  /// Goes on from the last call, in transactions of its own: for one job, and then until `budget`
  /// is spent. A round begins at most once in `settings.sync_interval`. A job that cannot be
  /// examined is passed over, and is the error until a round goes by with none.
  Status step(store::Store& store, const Settings& settings, Millis budget = Seconds(1));

 private:
  /// 0 between rounds.
  int64_t next_row_ = 0;
  Deadline next_round_{};
  Status fault_;
  Status earlier_fault_;
};

}  // namespace jobfit::service
