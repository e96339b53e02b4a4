#include "pyprof/lines.h"

namespace jobfit::pyprof {
namespace {

/// Pairs of steps, in bytes and in lines, each to where a line starts.
int64_t in_lnotab(std::string_view table, int64_t line, int64_t offset) {
  for (; table.size() >= 2; table.remove_prefix(2)) {
    offset -= static_cast<uint8_t>(table[0]);
    if (offset < 0) {
      break;
    }
    line += static_cast<int8_t>(table[1]);
  }
  return line;
}

/// Pairs of a range's length in bytes and the step to its line.
int64_t in_ranges(std::string_view table, int64_t line, int64_t offset) {
  constexpr int8_t kNoLine = -128;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto step = static_cast<int8_t>(table[1]);
    line += step == kNoLine ? 0 : step;
    offset -= static_cast<uint8_t>(table[0]);
    if (offset < 0) {
      return step == kNoLine ? 0 : line;
    }
  }
  return 0;
}

/// Six bits a byte, the lowest first, and the sign in the lowest bit of all.
int64_t signed_varint(std::string_view bytes) {
  int64_t value = 0;
  for (size_t i = 0; i < bytes.size() && i < 6; ++i) {
    value |= static_cast<int64_t>(bytes[i] & 0x3f) << (6 * i);
    if ((bytes[i] & 0x40) == 0) {
      break;
    }
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// Only an entry's first byte has the top bit. It holds a form, and a count of instructions.
int64_t in_locations(std::string_view table, int64_t line, int64_t offset) {
  constexpr int kOneLine = 10;
  constexpr int kNoColumns = 13;
  constexpr int kNoLocation = 15;
  for (size_t i = 0; i < table.size(); ++i) {
    const auto head = static_cast<uint8_t>(table[i]);
    if (head < 0x80) {
      continue;
    }
    const int form = head >> 3 & 0xf;
    if (form >= kOneLine && form < kNoLocation) {
      line += form < kNoColumns ? form - kOneLine : signed_varint(table.substr(i + 1));
    }
    offset -= int64_t{2} * ((head & 7) + 1);
    if (offset < 0) {
      return form == kNoLocation ? 0 : line;
    }
  }
  return 0;
}

}  // namespace

int32_t line_at(int minor, std::string_view table, int32_t first_line, int64_t offset) {
  const auto decode = minor == 9 ? in_lnotab : minor == 10 ? in_ranges : in_locations;
  // A frame that has not begun is before its first instruction.
  const int64_t line = offset < 0 ? first_line : decode(table, first_line, offset);
  return line > 0 && line <= INT32_MAX ? static_cast<int32_t>(line) : 0;
}

}  // namespace jobfit::pyprof
