#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace jobfit::script {

constexpr bool in_variable_name(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

/// It has nothing but letters, digits and `marks`.
constexpr bool is_made_of(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char c) {
    return is_letter(c) || is_digit(c) || marks.find(c) != std::string_view::npos;
  });
}

constexpr bool is_variable_name(std::string_view word) {
  return !word.empty() && !is_digit(word.front()) && is_made_of(word, "_");
}

}  // namespace jobfit::script
