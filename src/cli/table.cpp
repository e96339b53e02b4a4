#include "cli/table.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"

namespace jobfit::cli {

std::string render_table(Rows rows, const Style& style, std::string_view indent) {
  std::vector<bool> to_right;
  for (std::string& heading : rows.front()) {
    to_right.push_back(heading.ends_with('>'));
    heading.resize(heading.size() - (to_right.back() ? 1 : 0));
  }
  std::vector<size_t> widths(to_right.size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(row[column]));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - display_width(row[column]), ' ');
      line += to_right[column] ? padding + row[column] : row[column] + padding;
      line += widths[column] > 0 ? "  " : "";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) {
      table += (&row == rows.data() ? style.bold(line) : line) + '\n';
    }
  }
  return table;
}

std::string wrap_text(std::string_view words, std::string_view indent) {
  constexpr size_t kWidth = 100;
  std::string text;
  std::string line;
  for (const std::string_view word : split_words(words)) {
    if (!line.empty() && indent.size() + display_width(line) + display_width(word) >= kWidth) {
      text += fmt::format("{}{}\n", indent, std::exchange(line, {}));
    }
    line.append(line.empty() ? "" : " ").append(word);
  }
  return fmt::format("{}{}{}\n", text, indent, line);
}

std::string text_cell(std::string_view text, size_t width) {
  // The processes of a pipeline differ at the end of their names: PIPELINE:WORKFLOW:PROCESS.
  const auto in_path = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == ':' || c == '#';
  };
  if (text.size() > width && width > 3 && text.find(':') != std::string_view::npos &&
      std::ranges::all_of(text, in_path)) {
    return fmt::format("...{}", text.substr(text.size() - (width - 3)));
  }
  return text.empty() ? "-" : shorten(text, width);
}

std::string share_cell(std::optional<double> share) {
  return share && !std::isnan(*share) ? format_share(*share) : "-";
}

std::string number_cell(std::optional<double> value) {
  if (!value || std::isnan(*value)) {
    return "-";
  }
  return *value > 0 && *value < 0.005 ? "<0.01" : format_number(*value);
}

std::string size_cell(std::optional<double> bytes) {
  return bytes ? format_size(to_bytes(*bytes)) : "-";
}

std::string duration_cell(std::optional<double> seconds) {
  return seconds ? format_duration(to_seconds(*seconds)) : "-";
}

std::string hours_cell(std::optional<double> seconds, double unit) {
  return number_cell(seconds ? std::optional(*seconds / 3600 / unit) : std::nullopt);
}

std::string time_cell(std::optional<double> unix_seconds, const Timezone& zone) {
  return unix_seconds ? zone.format(Time(to_seconds(*unix_seconds))) : "-";
}

}  // namespace jobfit::cli
