#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jobfit {

using Text = std::string_view;

// Letters and digits here are ASCII ones, whatever the locale.
constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr char to_upper(char c) {
  return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c;
}
constexpr bool is_letter(char c) {
  return to_upper(c) >= 'A' && to_upper(c) <= 'Z';
}
constexpr bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_space(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

/// Removes from `text` all up to the first `separator`, and returns what stood before it.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  size_t end = 0;
  while (end < text.size() && text[end] != separator) {
    ++end;
  }
  const std::string_view head = text.substr(0, end);
  text.remove_prefix(end < text.size() ? end + 1 : end);
  return head;
}

/// True for one or more digits and nothing else.
bool all_digits(std::string_view text);
/// Equality that ignores letter case.
bool same_letters(std::string_view a, std::string_view b);
/// The pieces between separators, empty ones included. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> split_words(std::string_view text);
std::string join(std::span<const std::string> pieces, std::string_view separator);

/// The whole of `text` as a number, or nullopt. Infinities and NaN are not numbers.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// Valid, composed (NFC) UTF-8 without NULs. Bytes that are not UTF-8 are read as Windows-1252.
std::string clean_text(std::string_view text);
/// Safe for a terminal: control characters are shown as escapes.
std::string printable(std::string_view text);
/// A user's value in a message: printable, in quotes, and cut if it is long.
std::string quote(std::string_view text);
/// One shell word that stands for `text`.
std::string shell_word(std::string_view text);
/// The columns that printable text takes on a terminal.
size_t display_width(std::string_view text);
/// Printable text cut to `width` columns, ending in "..." if any is lost.
std::string shorten(std::string_view text, size_t width);

}  // namespace jobfit
