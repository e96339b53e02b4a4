#pragma once

#include "base/result.h"
#include "insight/dataset.h"

namespace jobfit::service {

struct WalkBounds {
  int64_t entries = 2'000'000;
  Millis time = Seconds(60);
  /// Each level holds a descriptor.
  int depth = 100;
};

struct Dataset {
  /// Absolute, with no symbolic link in it.
  std::string folder;
  int64_t entries = 0;
  insight::DatasetTally tally;
  /// What was passed over.
  int64_t links = 0;
  insight::Instances unreadable;
  insight::Instances other_file_systems;
  insight::Instances too_deep;
  /// The bound that ended the walk: "entries" or "time". Empty if none did.
  std::string stopped_by;
  WalkBounds bounds;
  std::vector<insight::DatasetFinding> findings;
  /// Each packs the folder into a file beside it that is not there yet. None if there is no
  /// finding.
  std::vector<std::string> commands;
};

/// Walks a folder as this process's user. It opens no file, and follows no link below the folder.
Result<Dataset> check_dataset(const std::string& folder, WalkBounds bounds = {});

std::string to_json(const Dataset& dataset);

}  // namespace jobfit::service
