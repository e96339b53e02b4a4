#include "base/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace jobfit {
namespace {

constexpr size_t kContextLines = 3;

std::string diff_line(char mark, std::string_view line) {
  return fmt::format("{}{}{}", mark, line,
                     line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
}

}  // namespace

std::vector<EditedLine> lines_of(std::string_view text) {
  std::vector<EditedLine> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    lines.push_back({line, std::string(line)});
    text.remove_prefix(line.size());
  }
  return lines;
}

std::string diff_of(const std::vector<EditedLine>& lines, std::string_view path) {
  const size_t first = std::ranges::find_if(lines, &EditedLine::changed) - lines.begin();
  if (first == lines.size()) {
    return "";
  }
  const size_t past =
      std::ranges::find_if(lines.rbegin(), lines.rend(), &EditedLine::changed).base() -
      lines.begin();
  const size_t begin = first - std::min(first, kContextLines);
  const size_t end = std::min(past + kContextLines, lines.size());
  std::string hunk;
  size_t added = 0;
  for (const EditedLine& line : std::span(lines).subspan(begin, end - begin)) {
    hunk += line.now == line.old ? diff_line(' ', line.old)
                                 : diff_line('-', line.old) + diff_line('+', line.now);
    for (const std::string& extra : line.added_after) {
      hunk += diff_line('+', extra);
      ++added;
    }
  }
  return fmt::format("--- {0}\t\n+++ {0}\t\n@@ -{1},{2} +{1},{3} @@\n{4}", path, begin + 1,
                     end - begin, end - begin + added, hunk);
}

}  // namespace jobfit
