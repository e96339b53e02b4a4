#include "script/patterns.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "script/files.h"
#include "script/holes.h"

namespace jobfit::script {
namespace {

constexpr size_t kMostWords = 10'000;
/// Matching takes time that grows with the square of the length, or faster.
constexpr size_t kLongestMatched = 512;

std::optional<std::vector<std::string>> range_of(Text inner) {
  const Text from = take_until(inner, '.');
  const bool dotted = take_until(inner, '.').empty() && !inner.empty();
  if (dotted && !known(inner)) {
    return std::nullopt;
  }
  const auto first = parse_integer(from);
  const auto last = parse_integer(take_until(inner, '.'));
  const auto step = inner.empty() ? 1 : parse_integer(inner.substr(1));
  const auto small = [](const auto& number) { return number >= 0 && number <= kMaxCount; };
  if (!dotted || !small(first) || !small(last) || !small(step) || step == 0) {
    return std::nullopt;
  }
  const int64_t count = std::abs(*last - *first) / *step + 1;
  if (count > static_cast<int64_t>(kMostWords)) {
    return std::vector{hole(Hole::kNumber, "range")};
  }
  std::vector<std::string> numbers;
  numbers.reserve(count);
  for (int64_t at = 0; at < count; ++at) {
    numbers.push_back(fmt::format("{:0{}}", *first + (*last < *first ? -at : at) * *step,
                                  from.starts_with('0') ? std::min<size_t>(from.size(), 12) : 1));
  }
  return numbers;
}

/// Adds the words that the first pair of braces with a list or a range in it stands for.
bool expand_one(const std::string& pattern, std::vector<std::string>& into) {
  std::vector<size_t> marks;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    at += c == '\\' ? 1 : 0;
    if (c == '{') {
      marks.assign(1, at);
    } else if (c == ',' && !marks.empty()) {
      marks.push_back(at);
    } else if (c == '}' && !marks.empty()) {
      marks.push_back(at);
      std::vector<std::string> choices;
      for (size_t part = 1; part < marks.size(); ++part) {
        choices.push_back(pattern.substr(marks[part - 1] + 1, marks[part] - marks[part - 1] - 1));
      }
      const auto all = choices.size() > 1 ? choices : range_of(choices.front());
      for (const std::string& choice : all.value_or(std::vector<std::string>())) {
        into.push_back(pattern.substr(0, marks.front()) + choice + pattern.substr(at + 1));
      }
      if (all) {
        return true;
      }
      marks.clear();
    }
  }
  return false;
}

}  // namespace

std::string escaped(Text text, Text special) {
  std::string pattern;
  for (const char c : text) {
    pattern.append(special.find(c) != Text::npos ? 1 : 0, '\\') += c;
  }
  return pattern;
}

std::string unescaped(Text pattern) {
  std::string text;
  for (size_t at = 0; at < pattern.size(); ++at) {
    at += pattern[at] == '\\' && at + 1 < pattern.size() ? 1 : 0;
    text += pattern[at];
  }
  return text;
}

bool has_wildcard(Text pattern) {
  for (size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    if (pattern[at] == '*' || pattern[at] == '?' ||
        (pattern[at] == '[' && pattern.find(']', at) != Text::npos)) {
      return true;
    }
  }
  return false;
}

std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> words = {pattern};
  for (bool more = pattern.size() <= kLongestMatched; more;) {
    more = false;
    std::vector<std::string> next;
    for (const std::string& word : words) {
      if (expand_one(word, next)) {
        more = true;
      } else {
        next.push_back(word);
      }
      if (next.size() > kMostWords) {
        return {anything(pattern)};
      }
    }
    words = std::move(next);
  }
  return words;
}

std::string without_match(const std::string& value, Text sign, const std::string& pattern) {
  // A hole may hold what the pattern is after.
  const std::string unknown = anything(value + pattern);
  if (value.size() > kLongestMatched || pattern.size() > kLongestMatched || !known(pattern)) {
    return unknown;
  }
  for (size_t tried = 0; tried <= value.size(); ++tried) {
    const size_t length = sign.size() == 2 ? value.size() - tried : tried;
    const bool front = sign.front() == '#';
    if (matches(pattern, value.substr(front ? 0 : value.size() - length, length))) {
      return value.substr(front ? length : 0, value.size() - length);
    }
  }
  return known(value) ? value : unknown;
}

std::string with_replaced(const std::string& value, Text sign, const std::string& pattern,
                          const std::string& with) {
  const bool wild = has_wildcard(pattern);
  if (value.size() > kLongestMatched / (wild ? 4 : 1) ||
      pattern.size() + with.size() > kLongestMatched || !known(pattern) || !known(value)) {
    return anything(value + pattern + with);
  }
  std::string result;
  size_t at = 0;
  while (at < value.size()) {
    size_t length =
        wild ? value.size() - at : std::min(unescaped(pattern).size(), value.size() - at);
    while (length > 0 && !matches(pattern, value.substr(at, length))) {
      length = wild ? length - 1 : 0;
    }
    const bool found = length > 0 && (sign != "/%" || at + length == value.size());
    result += found ? with : value.substr(at, 1);
    at += found ? length : 1;
    if ((found && sign != "//") || sign == "/#") {
      break;
    }
  }
  return result + value.substr(at);
}

}  // namespace jobfit::script
