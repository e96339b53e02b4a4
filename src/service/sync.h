#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/import.h"
#include "service/settings.h"

namespace jobfit::service {

/// The `site_age` of syncs that repeat.
constexpr Seconds kSiteAge(900);

struct SyncOptions {
  /// Whose jobs; empty for everyone's.
  std::string user;
  /// Reads from here if that is before the cursor. A first sync reads 90 days by default.
  std::optional<Time> since;
  bool scripts = true;
  /// Reading the site's limits is left out while the stored ones are younger than this.
  Seconds site_age{0};
  bool train = true;
};

struct Synced {
  std::string cluster;
  std::string user;
  /// The span that was read, and the queries that it took.
  Time from;
  Time until;
  int64_t windows = 0;
  store::WriteCounts written;
  int64_t bad_rows = 0;
  int64_t scripts = 0;
  bool site_read = false;
  /// Of a model that was fitted and taken into use.
  std::optional<int64_t> model_version;
  std::vector<std::string> warnings;
};

/// Brings the store up to date with the local Slurm cluster. If it fails, what it has read is
/// kept, and the next sync goes on from there.
Result<Synced> sync(store::Store& store, const Settings& settings, const SyncOptions& options,
                    const Progress& progress);

/// Lets the model learn from new jobs. Gives the version of one that was fitted and taken into use.
Result<std::optional<int64_t>> refresh_model(store::Store& store, bool may_train);

/// On one line, so that `sync --follow` prints a document a line.
std::string to_json(const Synced& synced);

}  // namespace jobfit::service
