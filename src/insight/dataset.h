#pragma once

#include <string>
#include <vector>

#include "base/units.h"

// What makes a folder slow to read from a shared file system. See docs/reference/explaining.md.
namespace jobfit::insight {

/// How many there are of something, and a few of them.
struct Instances {
  struct Example {
    /// As the file system has it, so not fit to print.
    std::string path;
    /// A directory's entries, or a file's bytes.
    int64_t size = 0;
  };

  int64_t count = 0;
  /// The largest first.
  std::vector<Example> examples;

  void add(std::string_view path, int64_t size = 0);
};

struct DatasetTally {
  int64_t files = 0;
  int64_t directories = 0;
  double bytes = 0;
  Instances crowded;
  Instances near_empty;
  Instances tiny;

  void add_file(std::string_view path, Bytes size);
  /// `own_bytes` are those of its own files. If it was not read `whole`, it has at least so much.
  void add_directory(std::string_view path, int64_t entries, double own_bytes, bool whole);
};

/// Its texts are sentences, and fit to print.
struct DatasetFinding {
  std::string id;
  std::string title;
  std::string evidence;
  std::string fix;
  Instances instances;
  /// The files or directories that the instances are among.
  int64_t among = 0;
  bool of_files = false;
};

std::vector<DatasetFinding> dataset_findings(const DatasetTally& tally);

/// Shell lines that pack `folder` as `stem` and a suffix of kArchiveSuffixes. Both are absolute.
std::vector<std::string> packing_commands(const std::string& folder, const std::string& stem);
constexpr std::string_view kArchiveSuffixes[] = {".tar", ".zip", ".sqfs"};

}  // namespace jobfit::insight
