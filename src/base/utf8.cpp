#include "base/utf8.h"

#include <utf8proc.h>

namespace jobfit {

bool is_utf8(std::string_view text) {
  for (int32_t code = 0; !text.empty() && code >= 0;) {
    const auto length =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    text.remove_prefix(length > 0 ? length : 0);
  }
  return text.empty();
}

}  // namespace jobfit
