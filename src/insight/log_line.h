#pragma once

#include <string_view>

namespace jobfit::insight {

/// A line of a log, apart from what launchers and loggers put before it.
struct LineShape {
  /// What follows ranks, hosts, times and levels.
  std::string_view body;
  bool indented = false;
  /// By the logger's level. An aside is a warning, or less.
  bool aside = false;
  bool error = false;
  /// An error that the program does not outlive.
  bool fatal = false;
};

LineShape shape_of(std::string_view line);

/// The name that the text starts with, if a colon or the end follows it: "queue.Empty".
std::string_view leading_name(std::string_view text);

/// It is named as Python and Java name exceptions.
bool is_exception_name(std::string_view name);

}  // namespace jobfit::insight
