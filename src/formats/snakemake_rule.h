#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// Most benchmark files do not name their rule, and their paths are the workflow author's choice.
namespace jobfit::formats {

/// `given` is empty, a rule's name, or a pattern for the end of the path that holds "{rule}".
Result<std::string> rule_of_benchmark(std::string_view path, std::string_view given);

/// What stays of a path when its workflow is moved: all below the folder of benchmarks, or else the
/// file's name.
std::string_view benchmark_name(std::string_view path);

}  // namespace jobfit::formats
