#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobfit {

/// A line of a file, with its line end.
struct EditedLine {
  std::string_view old;
  std::string now;
  std::vector<std::string> added_after;

  [[nodiscard]] bool changed() const { return now != old || !added_after.empty(); }
};

/// They point into `text`.
std::vector<EditedLine> lines_of(std::string_view text);

/// A unified diff; empty if nothing changes.
std::string diff_of(const std::vector<EditedLine>& lines, std::string_view path);

}  // namespace jobfit
