#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "cli/console.h"

namespace jobfit::cli {

using Rows = std::vector<std::vector<std::string>>;

/// Aligned columns of printable text. The first row is the heading; one that ends in '>' is
/// aligned to the right, and a column with nothing in it at all is left out.
std::string render_table(Rows rows, const Style& style, std::string_view indent = "");

/// Printable words as indented lines of at most 100 columns.
std::string wrap_text(std::string_view words, std::string_view indent);

// Cells, in which "-" is unknown.
std::string text_cell(std::string_view text, size_t width = 28);
std::string share_cell(std::optional<double> share);
std::string number_cell(std::optional<double> value);

std::string size_cell(std::optional<double> bytes);
std::string duration_cell(std::optional<double> seconds);
/// Hours of `unit`, as GB-hours of byte-seconds.
std::string hours_cell(std::optional<double> seconds, double unit = 1);
std::string time_cell(std::optional<double> unix_seconds, const Timezone& zone);

}  // namespace jobfit::cli
