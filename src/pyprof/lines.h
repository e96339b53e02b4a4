#pragma once

#include <cstdint>
#include <string_view>

namespace jobfit::pyprof {

/// The line of the instruction at a byte offset in a code object of Python 3.`minor`, from that
/// object's table of lines. 0 if the instruction has none, or the table is damaged.
int32_t line_at(int minor, std::string_view table, int32_t first_line, int64_t offset);

}  // namespace jobfit::pyprof
