#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The shape of a shell script, without its text: enough to lay it over the job's timeline.
namespace jobfit {

/// One program that a script starts.
struct Stage {
  /// What its processes may be called, the likeliest first.
  std::vector<std::string> names;
  /// Unknown where the script does not say, or takes it from the allocation.
  std::optional<int64_t> threads;
  /// It is told how many threads to use, and so could be told another number.
  bool scales = false;
  /// A chore or a light filter, which counts as work only if it was seen to run.
  bool minor = false;
};

struct Pipeline {
  int64_t line = 0;
  std::vector<Stage> stages;
};

/// A top-level command, with all that is inside it: a pipe, a loop or a conditional is one.
struct Statement {
  int64_t line = 0;
  std::vector<Stage> programs;
  /// It would fail with fewer CPUs, with less memory or without GPUs, whatever it used.
  bool holds_cpus = false;
  bool holds_memory = false;
  bool holds_gpus = false;
  /// Why a new job cannot begin with it; empty if one can.
  std::string bond;
};

struct Outline {
  std::vector<Statement> statements;
  std::vector<Pipeline> pipes;
};

}  // namespace jobfit
