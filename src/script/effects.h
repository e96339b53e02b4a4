#pragma once

#include <set>

#include "job/outline.h"
#include "script/syntax.h"

// What one top-level command of a shell script does to the shell, and takes from it.
namespace jobfit::script {

using Variables = std::set<std::string, std::less<>>;

struct Effects {
  /// Variables that outlast it, those of them that programs inherit, and those that it reads
  /// before it sets them. "?", "$" and "0" are variables too.
  Variables sets;
  Variables exports;
  Variables uses;
  std::vector<Stage> programs;
  std::vector<Pipeline> pipes;

  /// It changes the shell in some other way: its folder, options, functions or modules.
  bool changes_shell = false;
  bool changes_folder = false;
  /// Running it again would repeat some work, or write a file again.
  bool works = false;
  /// Running it again may give other values: they come from a command, or from chance.
  bool varies = false;
  /// Its values depend on which files there are.
  bool looks_at_files = false;
  bool reckons = false;
  bool goes_to_background = false;
  bool submits = false;
  /// It starts copies of a program, and it tells the launcher how many CPUs or GPUs to take.
  bool spreads = false;
  bool takes_cpus = false;
  bool takes_gpus = false;
  /// The place on the node's own disks that it names; empty if none.
  std::string local_place;
  /// What it does that no later job could take over, as "sets a trap"; empty if nothing.
  std::string lasting;
};

/// An option of the shell that includes -e.
bool asks_to_stop(std::string_view option);

/// Reads a script's top-level commands in their order. It remembers functions and plain values.
class EffectReader {
 public:
  Effects read(const Node& statement);

  /// `set -e` has been asked for.
  bool stops_at_errors = false;

 private:
  struct Place {
    /// What it sets is lost when it ends.
    bool in_subshell = false;
    bool in_substitution = false;
    /// It runs only after a failure.
    bool after_failure = false;
  };

  void walk(const Node& node, Place place);
  void walk_children(const Node& node, Place place);
  void read_leaf(const Node& node);
  void read_assignment(const Node& node, Place place);
  void read_declaration(const Node& node, Place place);
  void read_function(const Node& node);
  void read_pipe(const Node& node, Place place);
  void read_command(const Node& node, Place place);
  bool read_builtin(const std::vector<std::string>& words, Place place);
  void call(const Effects& function, Place place);
  void set(std::string_view name, Place place);
  void use(std::string_view name);
  /// Without quotes, and with the variables whose values are known. The rest stays as written.
  [[nodiscard]] std::string text_of(const Node& word) const;

  Effects effects_;
  /// Sure to have been set by the command that is being read, and a function's own variables.
  Variables defined_;
  Variables locals_;
  std::map<std::string, std::string, std::less<>> values_;
  std::map<std::string, Effects, std::less<>> functions_;
};

}  // namespace jobfit::script
