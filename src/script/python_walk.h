#pragma once

#include "script/invocation.h"
#include "script/python_source.h"

namespace jobfit::script {

/// An option or operand that the code declares with argparse or click.
struct Declared {
  /// The name of its setting.
  std::string name;
  /// With spaces between them; empty for an operand.
  std::string spellings;
  /// For a switch, the value that it sets.
  std::optional<std::string> sets;
  std::optional<Role> role;
};

/// What one pass over the code finds.
struct PythonFacts {
  std::vector<Declared> declared;
  std::vector<Setting> settings;
  std::optional<Demand> threads;
  std::optional<Demand> needs_gpu;
  /// It asks whether there is a GPU.
  bool probes_gpu = false;
  /// It starts other programs, or runs code that it puts together.
  bool spawns = false;
  /// It opens a file of whose name nothing can be told.
  bool opens_unknown = false;
};

/// `settings` holds those known so far, for expressions such as args.size and config["size"].
PythonFacts walk_python(Survey& survey, const Call& call, const PythonSource& source,
                        const Invocation& settings, std::span<const std::string> argv);

}  // namespace jobfit::script
