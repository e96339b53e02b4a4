#include "formats/log_lines.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::formats {
namespace {

/// Longer than any phrase that is looked for.
constexpr size_t kOverlap = 256;

bool is_plain(char byte) {
  return static_cast<unsigned char>(byte) >= ' ' || byte == '\t';
}

}  // namespace

void LogLines::take(std::string_view bytes) {
  while (!bytes.empty()) {
    if (escape_ == Escape::kNone) {
      const size_t plain =
          std::ranges::find_if_not(bytes, [](char c) { return is_plain(c); }) - bytes.begin();
      append(bytes.substr(0, plain));
      bytes.remove_prefix(plain);
    }
    if (!bytes.empty()) {
      take_special(bytes.front());
      bytes.remove_prefix(1);
    }
  }
}

void LogLines::take_special(char byte) {
  if (byte == '\n' || byte == '\r') {
    end_line();
    number_ += byte == '\n' ? 1 : 0;
    escape_ = Escape::kNone;
  } else if (byte == '\x1b') {
    escape_ = Escape::kBegun;
  } else if (escape_ == Escape::kBegun && (byte == '[' || byte == '(' || byte == ']')) {
    escape_ = byte == ']' ? Escape::kTitle : Escape::kControl;
  } else if (escape_ == Escape::kTitle ? byte == '\a'
                                       : escape_ == Escape::kBegun || byte < ' ' || byte >= '@') {
    escape_ = Escape::kNone;
  }
}

void LogLines::append(std::string_view text) {
  while (line_.size() + text.size() > kLongestPiece) {
    const size_t room = kLongestPiece - line_.size();
    line_ += text.substr(0, room);
    text.remove_prefix(room);
    visit_(number_, line_);
    line_.erase(0, kLongestPiece - kOverlap);
  }
  line_ += text;
}

void LogLines::end_line() {
  if (const std::string_view text = trim(line_); !text.empty()) {
    visit_(number_, std::string_view(line_.data(), text.data() + text.size()));
  }
  line_.clear();
}

}  // namespace jobfit::formats
