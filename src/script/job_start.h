#pragma once

#include "script/reading.h"
#include "script/survey.h"

namespace jobfit::script {

/// How a job starts: all that is needed to read it.
struct JobStart {
  /// A script, or else the words of a command.
  std::string text;
  std::vector<std::string> words;
  /// The script as its owner names it; empty for --wrap.
  std::string name;
  std::optional<std::vector<std::string>> arguments;
  /// Where it is submitted, and where it runs.
  std::string submit_folder;
  std::string folder;
  /// That of the submitter. Without one, no variable is known.
  Environment environment;
  /// Null outside Slurm, or where the request cannot be told.
  const Submission* job = nullptr;
  /// The request is the whole job's, so that the script can be checked against it.
  bool check = false;
  Budget budget;
};

struct ElementReading {
  Reading reading;
  /// The script has asked which element it is.
  bool used_index = false;
};

/// Reads a job, or one element of an array.
ElementReading read_element(const JobStart& start, std::optional<int64_t> index, Sources& sources);

/// The names of the figures that are only an element's index.
std::vector<std::string> index_figures(const JobStart& start, Sources& sources);
void drop_figures(Traits& traits, std::span<const std::string> figures);

/// At most `most` of an array's indices, so ordered that every start of the list is spread over
/// the range.
std::vector<int64_t> spread_indices(const Submission& job, size_t most);

}  // namespace jobfit::script
