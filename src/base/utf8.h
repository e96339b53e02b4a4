#pragma once

#include <string_view>

namespace jobfit {

bool is_utf8(std::string_view text);

}  // namespace jobfit
