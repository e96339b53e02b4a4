#pragma once

#include "service/run_spool.h"
#include "store/store.h"

// From the spool files of `jobfit run` to a store.
namespace jobfit::service {

/// Stores a run outside Slurm, and its series. One that has not ended was cut short.
Status store_run(store::Store& store, Spooled spooled);

/// Stores what this user's files hold, and removes those that can get no more. Unless `of_slurm`,
/// only those of runs outside Slurm. Returns what went wrong, for people.
std::vector<std::string> collect_spools(store::Store& store, bool of_slurm);

}  // namespace jobfit::service
