#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "script/option_table.h"
#include "script/submission.h"

namespace jobfit::script {

/// The bytes of the script that a word was read from, quotes included.
struct Place {
  int line = 0;
  size_t begin = 0;
  size_t end = 0;
};

/// The words of several directives. sbatch reads them as one command line, so an option's value
/// may stand on a later line.
struct Words {
  std::vector<std::string> texts;
  std::vector<Place> places;
};

/// A part of a script's line.
struct Line {
  std::string_view text;
  /// From 1.
  int number = 0;
  /// Of `text` in the script.
  size_t offset = 0;

  [[nodiscard]] Line after(std::string_view prefix) const {
    return {text.substr(prefix.size()), number, offset + prefix.size()};
  }
};

/// Moves `line` on to the next line of `script`; a default Line comes before the first.
bool next_line(std::string_view script, Line& line);

/// The number of the line that has this byte.
int line_at(std::string_view text, size_t offset);

/// "line 3", to name the place of an error.
std::string line_name(int number);

/// Far more than any real script has. Bounds the work that a script can cause.
constexpr size_t kMaxWords = 10'000;

/// Adds the words of one directive. They end at a comment, and at an empty word ("").
Status add_words(const Line& line, Words& words);

/// The options that the words stand for, with their places. Any other word is an error.
Result<std::vector<Option>> read_options(const Words& words, std::span<const OptionSpec> table);

}  // namespace jobfit::script
