#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dialect.h"

namespace jobfit::formats {

/// How a table's lines divide into cells, and what the cells mean.
struct Layout {
  Format format = Format::kSacctText;
  /// The column_key() of each column. That of `sacct -p`'s closing delimiter is empty.
  std::vector<std::string> keys;
  /// Either a delimiter, or the width of each column of a fixed-width table.
  std::string delimiter;
  std::vector<size_t> widths;
  /// Cells may be in quotes, as in CSV.
  bool quoting = false;
  std::shared_ptr<const Dialect> dialect;
};

/// The layout that `line` is the header of, if it is one. `below` is the line after it.
std::optional<Layout> layout_from_header(std::string_view line, std::string_view below,
                                         const ReadOptions& options);

/// The layout of a file with no header, if `line` can be a row of `options.columns`.
std::optional<Layout> layout_from_columns(std::string_view line, const ReadOptions& options);

}  // namespace jobfit::formats
