#include "formats/dialect.h"

#include "base/text.h"

namespace jobfit::formats {

std::string column_key(std::string_view name) {
  std::string key;
  for (const char c : take_until(name, '%')) {
    if (is_letter(c) || is_digit(c)) {
      key += static_cast<char>(c | 0x20);
    }
  }
  return key;
}

Error bad_cell(std::string_view column, std::string_view cell, const Error& cause) {
  return fail("{} is {}, {}", column, quote(cell), cause.message);
}

}  // namespace jobfit::formats
