#pragma once

#include "script/survey.h"
#include "script/tools.h"

namespace jobfit::script {

/// A program other than Python, once it is known what it is.
struct ToolRun {
  std::string program;
  /// It starts the names of its figures.
  std::string prefix;
  /// Null for a program of which nothing is known.
  const Tool* tool = nullptr;
  std::vector<std::string> arguments;
};

/// Adds the program, with what its arguments say.
void run_tool(Survey& survey, const Call& call, ToolRun run);

}  // namespace jobfit::script
