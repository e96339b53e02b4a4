#pragma once

#include <span>

#include "formats/recording.h"
#include "service/import.h"

// Series and profiles, from files into the store.
namespace jobfit::service {

struct RecordingCounts {
  /// The raw ids of the jobs that it is of, and those of them that the store lacks.
  std::vector<std::string> jobs;
  std::vector<std::string> unknown_jobs;
  /// A profile's samples are its stacks.
  int64_t samples = 0;
  int64_t added = 0;
  std::vector<std::string> warnings;
};

struct ImportedRecording {
  std::string file;
  formats::Recording format{};
  /// The reason, if the file was refused. The store is then as it was.
  Result<RecordingCounts> counts;
};

/// Nullopt for all else, and for what cannot be looked into without using it up, such as a pipe.
std::optional<formats::Recording> recording_at(const std::string& path);

/// All of the file or none, but for a spool's damaged records, which refuse it only if `strict`.
/// Series may come before their job's record, and a profile may not.
ImportedRecording import_recording(store::Store& store, const std::string& path,
                                   formats::Recording format, bool strict);

/// What `import --json` prints.
Result<std::string> import_json(std::span<const Imported> history,
                                std::span<const ImportedRecording> recordings);

}  // namespace jobfit::service
