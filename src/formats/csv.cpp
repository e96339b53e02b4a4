#include "formats/csv.h"

#include "base/text.h"

namespace jobfit::formats {
namespace {

bool needs_guard(std::string_view text) {
  // Spreadsheets skip leading spaces before they look for a formula.
  const size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n'").find(text[first]) != std::string_view::npos;
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string cell = needs_guard(text) ? "'" : "";
  // Semicolons and tabs separate cells where a spreadsheet is set up so.
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos && trim(text) == text) {
    return cell.append(text);
  }
  cell.insert(0, "\"");
  for (const char c : text) {
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell + '"';
}

std::string_view unguard(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell.substr(1)) ? cell.substr(1) : cell;
}

}  // namespace jobfit::formats
