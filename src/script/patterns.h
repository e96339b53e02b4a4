#pragma once

#include <string>
#include <string_view>
#include <vector>

// A pattern is a shell's word after its variables are filled in, with a backslash before each
// special character that was quoted.
namespace jobfit::script {

std::string escaped(std::string_view text, std::string_view special = "\\*?[{},");
std::string unescaped(std::string_view pattern);
bool has_wildcard(std::string_view pattern);

/// Expands {a,b} and {1..9}. Too many words become one with a hole.
std::vector<std::string> expand_braces(const std::string& pattern);

/// ${value#pattern} and its kin: `sign` is "#", "##", "%" or "%%".
std::string without_match(const std::string& value, std::string_view sign,
                          const std::string& pattern);
/// ${value/pattern/with}: `sign` is "/", "//", "/#" or "/%".
std::string with_replaced(const std::string& value, std::string_view sign,
                          const std::string& pattern, const std::string& with);

}  // namespace jobfit::script
