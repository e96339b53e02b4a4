#pragma once

#include "script/survey.h"

namespace jobfit::script {

struct PythonModule {
  /// As the user would name it; empty for code that stands in the script.
  std::string name;
  /// Absolute; empty for code that stands in the script.
  std::string path;
  const Node* tree = nullptr;
};

/// An entry point with the local modules that it imports.
struct PythonSource {
  /// Each after those that it imports, so the entry point is last.
  std::vector<PythonModule> modules;
  /// The top names of the other imports.
  std::set<std::string, std::less<>> packages;
  /// It ignores comments, layout and the values of literals.
  uint64_t digest = 0;
  /// No local module was left out.
  bool whole = true;
};

/// The file of a module ("pkg.mod") in the first of `roots` that has it, or empty.
std::string find_module(Survey& survey, std::span<const std::string> roots, std::string_view name);

PythonSource gather_python(Survey& survey, const PythonModule& entry,
                           std::span<const std::string> roots, std::string_view working_folder);

}  // namespace jobfit::script
