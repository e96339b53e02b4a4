#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input.h"

namespace jobfit::formats {

/// A cursor over lines that end in LF, CRLF or CR. The views that it returns last until the next
/// call that reads.
class Lines {
 public:
  explicit Lines(Input& input) : input_(input) {}

  /// The next `count` lines as one text, less the last line end; nullopt if fewer are left, or if
  /// several together pass the limit on a line's length.
  Result<std::optional<std::string_view>> peek(size_t count = 1);
  /// Moves past lines that have been peeked at.
  void skip(size_t count = 1);
  /// The number of the next line, from 1.
  [[nodiscard]] int64_t number() const { return number_; }

  /// The text ahead, whatever its lines: at least `count` bytes, unless the file ends first.
  Result<std::string_view> peek_bytes(size_t count);
  /// Takes what is buffered, or else the next piece. Empty at the end. Lines are not counted.
  Result<std::string_view> take_bytes();

 private:
  /// Offsets from `start_`.
  struct Line {
    size_t end;
    size_t next;
  };

  Status fill();
  Result<bool> find_line();
  [[nodiscard]] std::string_view ahead() const { return std::string_view(buffer_).substr(start_); }

  Input& input_;
  std::string buffer_;
  size_t start_ = 0;
  std::vector<Line> found_;
  int64_t number_ = 1;
  bool ended_ = false;
};

}  // namespace jobfit::formats
