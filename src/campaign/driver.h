#pragma once

#include <csignal>

#include "campaign/backend.h"
#include "campaign/journal.h"

// A batch is written in the journal, submitted held, written again with its id, and only then
// released. So after a crash at any point, one with no id has not run: if the queue has it, it is
// taken up, and if not, its jobs are free for another.
namespace jobfit::campaign {

/// What a look shows that the progress lacks, for batches that have an id or are found to.
Events events_in(const Sight& sight, const Progress& progress);

struct Drive {
  bool pilots_only = false;
  /// This jobfit, for the jobs to run.
  std::string program;
  Millis longest_pause{0};
  /// Set by a signal's handler.
  const volatile std::sig_atomic_t* stopped = nullptr;
  /// Called for each event once it is applied, and for each fault that is waited out.
  std::function<void(const Event&)> tell;
  std::function<void(const Error&)> warn;
};

/// Returns when nothing more can run, or once it is stopped.
Status drive(Campaign& campaign, Journal& journal, Backend& backend, const Drive& how);

}  // namespace jobfit::campaign
