#pragma once

#include <optional>
#include <string_view>

#include "formats/cells.h"

namespace jobfit::formats {

/// Reads a date with a time of day: ISO 8601, or a spreadsheet's "3/1/2026 2:05 PM",
/// "01.03.2026 14:05:00" or "1-Mar-26 14:05". One with no offset is read in `zone`.
std::optional<Time> parse_date_time(std::string_view text, const Timezone& zone,
                                    Habit<DateOrder>& order);

/// Removes a closing AM or PM from `text`, and says if it was PM.
std::optional<bool> take_meridiem(std::string_view& text);

}  // namespace jobfit::formats
