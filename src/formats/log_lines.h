#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace jobfit::formats {

/// Cuts what a program wrote into lines, in bounded memory, without terminal escapes and control
/// characters. A CR ends a line too, but only an LF counts one, as for grep -n. A longer line than
/// kLongestPiece comes in pieces that overlap.
class LogLines {
 public:
  static constexpr size_t kLongestPiece = 4 * kKiB;
  using Visit = std::function<void(int64_t number, std::string_view line)>;

  /// Blank lines are not visited.
  explicit LogLines(Visit visit) : visit_(std::move(visit)) {}

  void take(std::string_view bytes);
  void finish() { end_line(); }

 private:
  enum class Escape : uint8_t { kNone, kBegun, kControl, kTitle };

  void take_special(char byte);
  void append(std::string_view text);
  void end_line();

  Visit visit_;
  std::string line_;
  int64_t number_ = 1;
  Escape escape_ = Escape::kNone;
};

}  // namespace jobfit::formats
