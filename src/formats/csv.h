#pragma once

#include <string>
#include <string_view>

namespace jobfit::formats {

/// A user's text as a CSV cell. Text that a spreadsheet would run as a formula gets an apostrophe
/// in front, and so does text that starts with one, so that unguard() can undo it.
std::string csv_text(std::string_view text);

/// The text that a cell written by csv_text() stands for, once unquoted.
std::string_view unguard(std::string_view cell);

}  // namespace jobfit::formats
