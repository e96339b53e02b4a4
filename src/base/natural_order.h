#pragma once

#include <compare>
#include <string_view>

namespace jobfit {

/// As people sort names: "n2" before "N10". Only equal texts are equal.
std::strong_ordering natural_order(std::string_view a, std::string_view b);

}  // namespace jobfit
