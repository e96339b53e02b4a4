#pragma once

#include <functional>
#include <optional>
#include <string>

#include "formats/history.h"
#include "store/store.h"

namespace jobfit::service {

/// Hears of long work: the share done, if that is known. It may be called on another thread.
using Progress = std::function<void(std::optional<double>)>;

struct Imported {
  std::string file;
  /// The reason, if the file was refused. The store is then as it was.
  Result<formats::ReadSummary> read;
  store::WriteCounts written;
};

/// Reads one file ("-" is standard input) into the store, all of it or none.
Imported import_file(store::Store& store, const std::string& path,
                     const formats::ReadOptions& options, const Progress& progress);

/// Writes the jobs that the filter admits as jobs CSV, and returns how many there were.
Result<int64_t> export_jobs(store::Store& store, const JobFilter& filter,
                            const std::function<Status(std::string_view)>& write,
                            const Progress& progress);

}  // namespace jobfit::service
