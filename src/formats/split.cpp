#include "formats/split.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::formats {
namespace {

/// Moves a quoted value, whose opening quote is gone, from `text` to `storage`.
bool take_quoted(std::string_view& text, std::string& storage) {
  while (true) {
    const size_t quote = text.find('"');
    if (quote == std::string_view::npos) {
      return false;
    }
    const bool doubled = text.substr(quote).starts_with("\"\"");
    storage += text.substr(0, doubled ? quote + 1 : quote);
    text.remove_prefix(doubled ? quote + 2 : quote + 1);
    if (!doubled) {
      return true;
    }
  }
}

/// The bytes that `count` characters of UTF-8 take, or that many bytes.
size_t length_of(std::string_view text, size_t count, bool by_character) {
  size_t length = 0;
  for (; count > 0 && length < text.size(); --count) {
    ++length;
    while (by_character && length < text.size() && (text[length] & 0xc0) == 0x80) {
      ++length;
    }
  }
  return length;
}

bool cut(std::string_view line, std::span<const size_t> widths, bool by_character,
         std::vector<std::string_view>& cells) {
  cells.clear();
  bool aligned = true;
  for (const size_t width : widths) {
    const size_t length = length_of(line, width, by_character);
    cells.push_back(trim(line.substr(0, length)));
    line.remove_prefix(length);
    aligned = aligned && (line.empty() || line.front() == ' ');
    line.remove_prefix(line.empty() ? 0 : 1);
  }
  return aligned && trim(line).empty();
}

}  // namespace

void split_plain(std::string_view line, std::string_view delimiter,
                 std::vector<std::string_view>& cells) {
  cells.clear();
  size_t start = 0;
  for (size_t end = 0; end != std::string_view::npos; start = end + delimiter.size()) {
    end = delimiter.size() == 1 ? line.find(delimiter.front(), start) : line.find(delimiter, start);
    cells.push_back(line.substr(start, end - start));
  }
}

bool split_fixed(std::string_view line, std::span<const size_t> widths,
                 std::vector<std::string_view>& cells) {
  // sacct pads by bytes; an editor that re-aligns a table, by characters.
  return cut(line, widths, false, cells) || cut(line, widths, true, cells);
}

std::string_view unstyled(std::string_view line, std::string& storage) {
  if (line.find('\x1b') == std::string_view::npos && line.find('\xc2') == std::string_view::npos) {
    return line;
  }
  storage.clear();
  while (!line.empty()) {
    size_t length = 1;
    if (line.starts_with("\x1b[")) {
      length = std::min(line.find_first_not_of("0123456789;", 2), line.size() - 1) + 1;
    } else if (line.starts_with("\xc2\xa0")) {
      storage += ' ';
      length = 2;
    } else {
      storage += line.front();
    }
    line.remove_prefix(length);
  }
  return storage;
}

Quoted split_quoted(std::string_view text, std::string_view delimiter, std::string& storage,
                    std::vector<std::string_view>& cells) {
  cells.clear();
  storage.clear();
  storage.reserve(text.size());  // So that the cells stay valid as it grows.
  while (true) {
    const size_t start = storage.size();
    const size_t first = delimiter == " " ? 0 : text.find_first_not_of(' ');
    const bool quoted = first < text.size() && text[first] == '"';
    text.remove_prefix(quoted ? first + 1 : 0);
    if (quoted && !take_quoted(text, storage)) {
      return Quoted::kQuoteOpen;
    }
    const size_t end = text.find(delimiter);
    const std::string_view bare = trim(text.substr(0, end));
    if (quoted && !bare.empty()) {
      return Quoted::kMalformed;
    }
    storage += bare;
    cells.push_back(std::string_view(storage).substr(start));
    if (end == std::string_view::npos) {
      return Quoted::kWhole;
    }
    text.remove_prefix(end + delimiter.size());
  }
}

}  // namespace jobfit::formats
