#pragma once

#include <span>
#include <string>
#include <vector>

#include "script/tools.h"

namespace jobfit::script {

struct Argument {
  /// As it was spelt: "-T", "--batch-size", "key" of key=value, or "level" for a number such as
  /// "-9". Empty for an operand.
  std::string name;
  std::optional<std::string> value;
  /// An operand after a letter that is not known to take a value, and so may be its value after
  /// all.
  bool follows_letter = false;
};

/// Takes a program's arguments apart. Without a tool's letters, an option takes the next word
/// unless that is an option too, or it is one of `switches`.
std::vector<Argument> split_arguments(std::span<const std::string> words, const Tool* tool,
                                      std::string_view switches = "");

}  // namespace jobfit::script
