#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the names and values of options, settings and files suggest.
namespace jobfit::script {

constexpr std::string_view kShells = "sh bash dash ksh zsh";

/// `list` is words with a space between them.
bool listed(std::string_view list, std::string_view word);

/// What a value is to the program that is given it.
enum class Role : char {
  /// A file only if it is spelt like one.
  kValue = 'v',
  /// An input if it exists.
  kGuess = 'g',
  kInput = 'i',
  /// The start of the names of an index's files.
  kIndex = 'x',
  kOutput = 'o',
  /// A pattern, a query or the like.
  kText = 't',
  /// A size of memory that the program will fill.
  kBuffer = 'b',
  /// Never a file.
  kPlain = 'p',
};

/// "--batch-size", "BATCH_SIZE", "batchSize" and "train.batch_size" give "batch_size".
std::string setting_name(std::string_view name);
Role role_of(std::string_view name);
/// Seeds, ports, learning rates: numbers that say nothing of the amount of work.
bool names_no_size(std::string_view name);
bool names_size(std::string_view name);
bool names_threads(std::string_view name);
/// Its value is a person's own text, such as a title or a sample's name.
bool names_free_text(std::string_view name);
bool names_settings(std::string_view name);

bool looks_like_path(std::string_view word);
/// "out.txt", "results/a.csv", "run.log".
bool looks_like_output(std::string_view path);
/// A short word of letters and digits, fit to be shown to others.
bool is_plain_word(std::string_view word);
/// "8", "1e6", "2G" (in bytes). Not a date, nor an id with leading zeros.
std::optional<double> parse_amount(std::string_view word);

}  // namespace jobfit::script
