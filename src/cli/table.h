#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "cli/console.h"

namespace jobfit::cli {

/// Aligned columns of printable text. The first row is the heading; one that ends in '>' is
/// aligned to the right, and a column with nothing in it at all is left out.
std::string render_table(std::vector<std::vector<std::string>> rows, const Style& style,
                         std::string_view indent = "");

/// Printable words as indented lines of at most 100 columns.
std::string wrap_text(std::string_view words, std::string_view indent);

// Cells, in which "-" is unknown.
std::string text_cell(std::string_view text, size_t width = 28);
std::string share_cell(std::optional<double> share);
std::string number_cell(std::optional<double> value);

std::string time_cell(std::optional<double> unix_seconds, const Timezone& zone);

}  // namespace jobfit::cli
