#pragma once

#include "script/outline.h"
#include "script/submission.h"

// Writing a script again as a chain of jobs.
namespace jobfit::script {

/// How the job was submitted.
struct Original {
  std::string id;
  std::string name;
  std::string work_dir;
  Pieces pieces;
  /// Its options include those of the site's plugins.
  Submission submission;
  std::vector<std::string> arguments;
};

/// `command_line` may be empty.
Result<Original> read_original(std::string_view text, const CommandLine& command_line);

struct ChainLink {
  /// Its statements, from `first` up to `past`.
  size_t first = 0;
  size_t past = 0;
  /// After its main program.
  std::string name;
  int64_t cpus = 1;
  bool keeps_cpus = false;
  bool keeps_gpus = false;
  bool keeps_constraint = true;
  Bytes memory;
  Seconds time_limit{0};
  /// Empty for the site's default.
  std::string partition;
  std::string qos;
};

struct ChainFile {
  std::string name;
  std::string text;
};

/// A script for each link, and last the one that submits them. The links must be in order and have
/// all the statements.
Result<std::vector<ChainFile>> write_chain(const Original& original,
                                           std::span<const ChainLink> links);

}  // namespace jobfit::script
