#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "script/option_table.h"
#include "script/submission.h"

namespace jobfit::script {

/// What one word that starts with a dash stands for.
struct Scanned {
  /// Several for a cluster of letters, such as "-Ht5". Only names and values are filled in.
  std::vector<Option> options;
  /// 2 if the next word is the last option's value.
  size_t words = 1;
  /// An option that is not sbatch's own, with no "=": only its plugin knows if a value follows.
  bool may_take_next = false;
};

/// "-" is an operand and "--" ends the options.
constexpr bool is_option(std::string_view word) {
  return word.size() > 1 && word.front() == '-' && word != "--";
}

/// Reads the option that starts `words` by the rules of getopt_long.
Result<Scanned> scan_option(std::span<const std::string> words, std::span<const OptionSpec> table);

}  // namespace jobfit::script
