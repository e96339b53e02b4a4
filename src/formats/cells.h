#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "base/result.h"
#include "base/units.h"

namespace jobfit::formats {

enum class DateOrder { kDayFirst, kMonthFirst };

/// A habit of the program that saved a file. Some cells show it; others can be read only by it.
template <class T>
struct Habit {
  std::optional<T> known;
  /// A cell was read by the default before the habit was known.
  bool guessed = false;
  /// The first such cell for which the default is no safe reading.
  std::string doubt;

  void learn(T shown) { known = known.value_or(shown); }
};

/// Words that stand for no value: "Unknown", "None", "UNLIMITED", "N/A" and the like.
bool is_unknown_word(std::string_view cell);

/// Reads values as Slurm writes them and as spreadsheets rewrite them. Cells come trimmed. An
/// empty cell or an unknown word leaves the target as it is. Errors say what the cell is not.
class Cells {
 public:
  Timezone timezone;
  Habit<DateOrder> date_order;
  Habit<char> decimal_mark;
  /// A number had an exponent and few digits, so a spreadsheet may have rounded it.
  bool saw_rounded = false;

  Status whole(std::string_view cell, int64_t most, std::optional<int64_t>& target);
  /// A count, which sacct may shorten to "2K" or "1.50K".
  Status count(std::string_view cell, std::optional<int64_t>& target);
  /// "364K", "4.50M" or bare, in which case it counts `bare_unit` bytes.
  Status size(std::string_view cell, int64_t bare_unit, std::optional<Bytes>& target);
  /// A number of seconds, with or without a fraction.
  Status seconds(std::string_view cell, std::optional<Millis>& target);
  /// "MM:SS.mmm", "HH:MM:SS" or "D-HH:MM:SS".
  Status duration(std::string_view cell, std::optional<Millis>& target);
  /// A date and time, or Unix seconds.
  Status time(std::string_view cell, std::optional<Time>& target);

 private:
  std::optional<double> number(std::string_view cell, bool is_whole);
  bool is_decimal_mark(std::string_view digits, size_t place, bool is_whole);
};

}  // namespace jobfit::formats
