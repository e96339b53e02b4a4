#pragma once

#include "predict/replay.h"
#include "service/import.h"

namespace jobfit::service {

struct Backtest {
  double risk = 0;
  /// Jobs left out because their submit time or their end is unknown.
  int64_t undated_jobs = 0;
  predict::Replay replay;
};

/// Replays the store's history. `write_advice`, if set, receives the advice CSV piece by piece.
Result<Backtest> backtest(store::Store& store, const JobFilter& filter, double risk,
                          const std::function<Status(std::string_view)>& write_advice,
                          const Progress& progress);

}  // namespace jobfit::service
