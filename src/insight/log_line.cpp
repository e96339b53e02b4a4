#include "insight/log_line.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace jobfit::insight {
namespace {

constexpr size_t kLongestTag = 120;
constexpr int kMostTags = 12;

constexpr auto kAsides =
    std::to_array<Text>({"warning", "warn", "info", "debug", "note", "notice", "trace"});
constexpr auto kErrors = std::to_array<Text>({"ERROR", "ERR", "CRITICAL", "FATAL", "SEVERE"});
constexpr auto kDateWords = std::to_array<Text>(
    {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr",
     "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "UTC", "AM",  "PM"});

bool made_of(Text text, Text others) {
  return std::ranges::all_of(text,
                             [&](char c) { return is_digit(c) || others.find(c) != Text::npos; });
}

/// False if the word is no level. Google's loggers write a letter, with or without the date.
bool read_level(Text word, LineShape& shape) {
  const bool letter =
      !word.empty() && (word.size() == 1 || (word.size() >= 4 && all_digits(word.substr(1))));
  if (std::ranges::any_of(kAsides, [&](Text each) { return same_letters(each, word); }) ||
      (letter && (word[0] == 'W' || word[0] == 'I'))) {
    shape.aside = !shape.error;
    return true;
  }
  if (std::ranges::count(kErrors, word) > 0) {
    shape.error = !shape.aside;
    shape.fatal = shape.fatal || (shape.error && word == "FATAL");
    return true;
  }
  return letter && (word[0] == 'E' || word[0] == 'F');
}

/// "[rank0]:", "[1,0]<stderr>:", "(Worker pid=12)", "[2024-05-07 15:51:09,140: WARNING]".
size_t bracket_length(Text text, LineShape& shape) {
  const size_t kind = Text("[(<").find(text.front());
  const size_t end = kind == Text::npos ? kind : text.substr(0, kLongestTag).find("])>"[kind]);
  if (end == Text::npos) {
    return 0;
  }
  // As bwa and htslib mark an error. Google's loggers put the letter on harmless lines too.
  shape.error = shape.error || (text.starts_with("[E::") && !shape.aside);
  for (Text inside = text.substr(1, end - 1); !inside.empty();) {
    const Text word = inside.substr(0, inside.find_first_of(" :/|"));
    read_level(word, shape);
    inside.remove_prefix(std::min(word.size() + 1, inside.size()));
  }
  return end + (text.substr(end).starts_with("]:") || text.substr(end).starts_with(">:") ? 2 : 1);
}

/// The length of the rank, host, time, level or logger's name that the text starts with, or 0.
size_t tag_length(Text text, bool first, LineShape& shape) {
  if (const size_t length = bracket_length(text, shape); length > 0) {
    return length;
  }
  const Text word = text.substr(0, std::min(text.find(' '), kLongestTag));
  if (const Text head = word.substr(0, word.find(':')); read_level(head, shape)) {
    return std::min(head.size() + 1, word.size());
  }
  if (word.size() == text.size() || is_exception_name(leading_name(text))) {
    return 0;
  }
  const bool numbered = std::ranges::any_of(word, is_digit);
  const bool time = numbered && made_of(word, "-:/.,+TZ|");
  const bool host = numbered && word.ends_with(':') && word.find('/') == Text::npos;
  const bool place = numbered && word.ends_with(']');
  const bool between = !first && (word == "-" || word == "|" || word == "::");
  const bool logger = !first && text.substr(word.size()).starts_with(" - ");
  return time || host || place || between || logger || std::ranges::count(kDateWords, word) > 0
             ? word.size()
             : 0;
}

}  // namespace

LineShape shape_of(Text line) {
  LineShape shape;
  for (int tags = 0;; ++tags) {
    const size_t blanks = std::min(line.find_first_not_of(" \t"), line.size());
    shape.indented = blanks > 1 || line.starts_with('\t');
    line.remove_prefix(blanks);
    const size_t length =
        line.empty() || tags == kMostTags ? 0 : tag_length(line, tags == 0, shape);
    if (length == 0) {
      shape.body = line;
      return shape;
    }
    line.remove_prefix(length);
  }
}

Text leading_name(Text text) {
  const auto* end = std::ranges::find_if_not(
      text, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '$'; });
  const bool named =
      end != text.begin() && !is_digit(text.front()) && (end == text.end() || *end == ':');
  return named ? Text(text.begin(), end) : Text();
}

bool is_exception_name(Text name) {
  return (name.ends_with("Error") && name != "Error") || name.ends_with("Exception");
}

}  // namespace jobfit::insight
