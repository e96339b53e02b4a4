#pragma once

#include <set>

#include "service/sync.h"
#include "slurm/accounting.h"
#include "store/cursors.h"
#include "store/texts.h"

namespace jobfit::service {

/// One sync's reading of Slurm's accounting. It adds what it does to `synced`.
class Pull {
 public:
  Pull(store::Store& store, const slurm::Accounting& accounting, bool scripts_stored,
       Synced& synced)
      : store_(store), accounting_(accounting), scripts_stored_(scripts_stored), synced_(synced) {}

  /// Reads from `synced.from` to `synced.until` in windows, and after each moves the cursor up to
  /// it, but never past `settled`.
  Status history(store::SyncCursor cursor, Time settled, const Progress& progress);
  /// Asks again for the jobs that the store has as active and no window showed, as happens to one
  /// that is held or cancelled while it waits.
  Status stragglers();
  Status scripts();

 private:
  /// Returns the number of jobs.
  Result<int64_t> read(Time from, Time until, std::span<const std::string> ids);
  Status write(std::vector<slurm::Accounted> jobs, Time until);
  /// Reads the whole life of each job in `incomplete_`.
  Status ask_again(Time until);
  /// Gives the jobs the traits that the text of their stored scripts shows.
  Status read_scripts(std::span<const store::ScriptWanted> jobs);

  store::Store& store_;
  const slurm::Accounting& accounting_;
  bool scripts_stored_;
  Synced& synced_;
  std::set<std::string> seen_active_;
  /// Jobs whose records are not complete: when each began, and its id.
  std::set<std::pair<Time, std::string>> incomplete_;
  /// An earlier sync has all the steps of jobs that ended before this.
  Time known_until_;
};

}  // namespace jobfit::service
