#pragma once

#include <chrono>
#include <cstdio>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace jobfit::cli {

/// How text for people may be dressed.
struct Style {
  bool terminal = false;
  bool colour = false;
  bool unicode = false;

  [[nodiscard]] std::string bold(std::string_view text) const;
  /// A bar filled to `share`; nothing off a terminal, or if the share is unknown.
  [[nodiscard]] std::string bar(std::optional<double> share, int width = 10) const;
};

/// Results go to `out`; progress and warnings go to `err`.
class Console {
 public:
  Console(std::FILE* out, std::FILE* err);

  [[nodiscard]] const Style& style() const { return style_; }
  void print(std::string_view text);
  /// Prints a user's lines: exactly to a file or a pipe, and made printable on a terminal.
  void print_file(std::string_view text);
  /// Fails if any result could not be written.
  Status flush();
  void note(std::string_view line);
  void warn(std::string_view message);
  void error(std::string_view message);
  /// Draws a bar on a terminal once the work has proved long. The next output clears it.
  void progress(std::string_view label, std::optional<double> share);

 private:
  void clear_progress();

  std::FILE* out_;
  std::FILE* err_;
  Style style_;
  Style error_style_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_drawing_;
  bool progress_shown_ = false;
};

}  // namespace jobfit::cli
