#include "formats/dialect.h"

#include "base/text.h"

namespace jobfit::formats {

std::string column_key(std::string_view name) {
  std::string key;
  // Nextflow's %cpu and %mem, which it also calls pcpu and pmem.
  if (const size_t first = name.find_first_not_of("\" ");
      first != std::string_view::npos && name[first] == '%') {
    key = "p";
    name.remove_prefix(first + 1);
  }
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
