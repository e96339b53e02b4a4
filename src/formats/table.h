#pragma once

#include "formats/layout.h"
#include "formats/reading.h"

namespace jobfit::formats {

/// The layout whose header is the next line, if it is one. The line is not consumed.
Result<std::optional<Layout>> peek_header(Reading& reading);

/// Reads the rows that follow, to the end of the file. Another header starts another table.
Status read_table(Layout layout, Reading& reading);

}  // namespace jobfit::formats
