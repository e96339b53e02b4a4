#pragma once

#include <functional>

#include "campaign/size.h"

// What a campaign is to run. docs/reference/campaigns.md has the file's keys.
namespace jobfit::campaign {

using Texts = std::vector<std::string>;

/// Jobs that need about the same.
struct Class {
  std::string name;
  int64_t line = 0;
  Size guess;
  int64_t nodes = 1;
  std::string gpu_type;
  std::string account;
  std::string partition;
  std::string qos;
  std::string constraint;
  /// Shell lines that come before each command.
  std::string setup;
  Texts sbatch_options;
  /// 0 leaves it to the number of jobs.
  int64_t pilots = 0;
  int64_t retries = 3;
};

struct Task {
  std::string name;
  /// Its place in Spec::classes.
  size_t kind = 0;
  std::string command;
  Texts inputs;
  /// Places in Spec::gates.
  std::vector<size_t> after;
};

struct Spec {
  std::string name;
  std::vector<Class> classes;
  /// Each comes after all that it depends on.
  std::vector<Task> tasks;
  /// Sets of tasks that others wait for. Many share one, so that a wide join stays small.
  std::vector<std::vector<size_t>> gates;
};

/// The files that match a pattern.
using Glob = std::function<Result<Texts>(const std::string& pattern)>;

/// `path` gives its format and its default name.
Result<Spec> parse_spec(const std::string& path, std::string text, const Glob& glob);

}  // namespace jobfit::campaign
