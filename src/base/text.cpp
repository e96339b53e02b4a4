#include "base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

namespace jobfit {
namespace {

/// Windows-1252 differs from Latin-1 in 0x80 to 0x9f only.
constexpr std::u16string_view kWindows1252 =
    u"\u20ac\ufffd\u201a\u0192\u201e\u2026\u2020\u2021\u02c6\u2030\u0160\u2039\u0152\ufffd\u017d"
    u"\ufffd\ufffd\u2018\u2019\u201c\u201d\u2022\u2013\u2014\u02dc\u2122\u0161\u203a\u0153\ufffd"
    u"\u017e\u0178";

/// Removes the first character of `text` and returns its code point.
int32_t take_character(std::string_view& text) {
  int32_t code = 0;
  auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                 static_cast<utf8proc_ssize_t>(text.size()), &code);
  if (length < 1) {
    const auto byte = static_cast<uint8_t>(text.front());
    code = byte < 0xa0 ? kWindows1252[byte - 0x80] : byte;
    length = 1;
  }
  text.remove_prefix(length);
  return code;
}

void append_character(std::string& text, int32_t code) {
  std::array<uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(code, bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return is_digit(c); });
}

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return to_upper(x) == to_upper(y); });
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto left = std::ranges::count(text, separator); left >= 0; --left) {
    pieces.push_back(take_until(text, separator));
  }
  return pieces;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, std::ranges::find_if(text, is_space) - text.begin()));
  }
  return words;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string text;
  for (const auto& piece : pieces) {
    text.append(&piece == pieces.data() ? "" : separator).append(piece);
  }
  return text;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  return parse_whole<int64_t>(text);
}

std::optional<double> parse_real(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string clean_text(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<signed char>(c) > 0; })) {
    return std::string(text);
  }
  std::string valid;
  while (!text.empty()) {
    if (const int32_t code = take_character(text); code != 0) {
      append_character(valid, code);
    }
  }
  const std::unique_ptr<uint8_t, decltype(&std::free)> composed(
      utf8proc_NFC(reinterpret_cast<const uint8_t*>(valid.c_str())), &std::free);
  return composed ? reinterpret_cast<const char*>(composed.get()) : valid;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const int32_t code = take_character(text);
    const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    if (code == '\n') {
      shown += "\\n";
    } else if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
      shown += fmt::format("\\x{:02x}", code);
    } else if (reorders) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      append_character(shown, code);
    }
  }
  return shown;
}

std::string quote(std::string_view text) {
  return fmt::format("'{}'", shorten(text.substr(0, 400), 60));
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char c) {
    return is_letter(c) || is_digit(c) ||
           std::string_view("_-+=:,./@%").find(c) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char c : text) {
    word += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  }
  return word + "'";
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    width += utf8proc_charwidth(take_character(text));
  }
  return width;
}

std::string shorten(std::string_view text, size_t width) {
  std::string shown = printable(text);
  if (display_width(shown) <= width) {
    return shown;
  }
  std::string_view rest = shown;
  std::string kept;
  for (size_t used = 3; !rest.empty();) {
    const int32_t code = take_character(rest);
    used += utf8proc_charwidth(code);
    if (used > width) {
      break;
    }
    append_character(kept, code);
  }
  return kept + "...";
}

}  // namespace jobfit
